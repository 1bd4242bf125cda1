# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs, uninstalls and packages; part of the top Makefile. Nothing here loads the module.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
# Of the directories that zsh searches, only this one is the same on every distribution.
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# Debian keeps these out of a user's path, and so does `su` without a dash.
DEPMOD ?= PATH="$$PATH:/usr/sbin:/sbin" depmod
DKMS ?= PATH="$$PATH:/usr/sbin:/sbin" dkms
RPROF_BUILD ?= $(CURDIR)/build

release := $(shell sed -n 's/^.define RELEASE "\(.*\)"/\1/p' ctl/control/main.c)
kernel = $(shell sed -n 's/^.define UTS_RELEASE "\(.*\)"/\1/p' \
	'$(KDIR)/include/generated/utsrelease.h')
modules := $(DESTDIR)/lib/modules
source := $(DESTDIR)/usr/src/rprof-$(release)
docs := $(DESTDIR)$(DATADIR)/doc/rprofctl
debs := $(abspath $(RPROF_BUILD))/deb

# $(call files,VERB) calls VERB with the mode, the source and the destination of each file.
define files
$(call $(1),755,ctl/rprofctl,$(BINDIR)/rprofctl)
$(call $(1),755,ctl/rprof-inspect,$(BINDIR)/rprof-inspect)
$(call $(1),755,ctl/rprof-report,$(BINDIR)/rprof-report)
$(call $(1),644,Documentation/rprofctl.8,$(DATADIR)/man/man8/rprofctl.8)
$(call $(1),644,dist/companion.8,$(DATADIR)/man/man8/rprof-inspect.8)
$(call $(1),644,dist/companion.8,$(DATADIR)/man/man8/rprof-report.8)
$(call $(1),644,dist/rprofctl.bash,$(DATADIR)/bash-completion/completions/rprofctl)
$(call $(1),644,dist/rprofctl.zsh,$(ZSHDIR)/_rprofctl)
$(call $(1),644,dist/rprof.service,$(UNITDIR)/rprof.service)
$(call $(1),644,dist/rprof.sysusers,$(PREFIX)/lib/sysusers.d/rprof.conf)
$(call $(1),644,dist/rprof.tmpfiles,$(PREFIX)/lib/tmpfiles.d/rprof.conf)
endef
put = install -D -m $(1) $(2) '$(DESTDIR)$(3)'
remove = $(RM) '$(DESTDIR)$(3)'

.PHONY: install install-tools install-module install-source install-dkms deb \
	uninstall uninstall-tools uninstall-module uninstall-dkms

install: install-module install-tools

install-tools: tools
	$(call files,put)
	sed -i 's|@BINDIR@|$(BINDIR)|' '$(DESTDIR)$(UNITDIR)/rprof.service'
	install -D -m 644 -t '$(docs)' $(wildcard *.md Documentation/*.rst)

# Not the kernel's modules_install, which on Debian fails to sign with a key that is not shipped.
install-module: module
	install -D -m 644 rprof.ko '$(modules)/$(kernel)/extra/rprof.ko'
	$(if $(DESTDIR),,$(DEPMOD) '$(kernel)')

install-source:
	$(RM) -r '$(source)'
	find Kbuild module include \( -name Kbuild -o -name '*.[ch]' -o -name 'features.*' \) \
		-exec sh -c 'for f; do install -D -m 644 "$$f" "$$0/$$f" || exit; done' '$(source)' {} +
	install -m 644 dist/dkms.conf '$(source)'
	sed -i 's/#MODULE_VERSION#/$(release)/' '$(source)/dkms.conf'

# An earlier build of the same release would be installed again as it is.
install-dkms: install-tools install-source
ifeq ($(DESTDIR),)
	$(forget)
	$(DKMS) install 'rprof/$(release)' -k '$(kernel)'
endif

forget = [ ! -d '/var/lib/dkms/rprof/$(release)' ] || $(DKMS) remove 'rprof/$(release)' --all

uninstall: uninstall-module uninstall-tools

uninstall-tools:
	$(call files,remove)
	$(RM) -r '$(docs)'

# From every kernel: the one that it was installed for may no longer be running.
uninstall-module:
	for ko in '$(modules)'/*/extra/rprof.ko; do \
		[ -e "$$ko" ] || continue; \
		rm "$$ko" $(if $(DESTDIR),,&& $(DEPMOD) "$$(basename "$${ko%/extra/*}")") || exit; \
	done

uninstall-dkms: uninstall-tools
	$(if $(DESTDIR),,$(forget))
	$(RM) -r '$(source)'

# In a copy, since dpkg-buildpackage cleans its tree and writes to the directory above.
deb:
	@selftests/tools/packages build dpkg-dev debhelper dh-dkms
	$(RM) -r '$(debs)'
	mkdir -p '$(debs)/rprof'
	cp -R Kbuild Makefile $(wildcard *.md) Documentation ctl debian dist include module \
		'$(debs)/rprof'
	cd '$(debs)/rprof' && env -u MAKEFLAGS -u MAKELEVEL -u DESTDIR \
		DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" dpkg-buildpackage -b -us -uc
	$(RM) -r '$(debs)/rprof'
	@echo 'Install them with: sudo apt install' '$(debs)'/*.deb
