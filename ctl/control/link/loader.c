// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Loads the installed module, or says what stands in the way. The kernel could load it by an
 * alias of its netlink family, but then it would do so for any user.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "control/link/loader.h"
#include "lib/user.h"

#define MODPROBE "/sbin/modprobe"
#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define DKMS_CERTIFICATE "/var/lib/dkms/mok.pub"
#define NOT_LOADED "the rprof module is not loaded"

/* Reads to the end of @fd or of @text, and closes @fd. Returns the length. */
static size_t read_text(int fd, char *text, size_t size)
{
	size_t len = 0;
	ssize_t got;

	while (fd >= 0 && (got = read(fd, text + len, size - 1 - len)) > 0)
		len += got;
	text[len] = '\0';
	if (fd >= 0)
		close(fd);
	return len;
}

static bool file_has(const char *path, const char *word)
{
	char text[64];

	read_text(open(path, O_RDONLY | O_CLOEXEC), text, sizeof(text));
	return strstr(text, word);
}

/* An EFI variable starts with four bytes of attributes. */
static bool is_secure_boot(void)
{
	char variable[8];

	return read_text(open(SECURE_BOOT, O_RDONLY | O_CLOEXEC), variable, sizeof(variable)) > 4 &&
	       variable[4];
}

/* Returns its exit status. Without an environment it speaks English, and takes no options. */
static int modprobe(char *said, size_t size)
{
	static const char *const args[] = { "modprobe", "--use-blacklist", "rprof", NULL };
	int messages[2];
	pid_t child;

	if (pipe2(messages, O_CLOEXEC)) {
		snprintf(said, size, "%m");
		return EXIT_FAILED;
	}
	child = fork();
	if (!child) {
		dup2(messages[1], STDERR_FILENO);
		execve(MODPROBE, (char *const *)args, (char *const[]){ NULL });
		_exit(EXIT_NO_PROGRAM);
	}
	if (child < 0)
		dprintf(messages[1], "%m");
	close(messages[1]);
	read_text(messages[0], said, size);
	said[strcspn(said, "\n")] = '\0';
	return child < 0 ? EXIT_FAILED : wait_for(child);
}

static int explain_signature(struct error *err)
{
	if (!is_secure_boot())
		return fail(
			err, NOT_LOADED
			", as lockdown or module.sig_enforce admits only signed modules; boot without them, or sign it with a key that the kernel trusts");
	if (!access(DKMS_CERTIFICATE, F_OK))
		return fail(
			err, NOT_LOADED
			", as Secure Boot does not trust its signature; run: sudo mokutil --import " DKMS_CERTIFICATE
			", then reboot and choose Enroll MOK");
	return fail(
		err, NOT_LOADED
		", as Secure Boot admits only signed modules; install rprof-dkms, which signs it, and enrol its key with mokutil --import");
}

static int explain_absence(struct error *err)
{
	const bool needs_signature = file_has(LOCKDOWN, "[integrity]");
	struct utsname system;

	uname(&system);
	return fail(err,
		    NOT_LOADED
		    ", nor installed for Linux %s; install rprof-dkms and linux-headers-%s%s",
		    system.release, system.release,
		    needs_signature ? ": under Secure Boot or lockdown it must be signed" :
				      ", or in a build tree run: sudo insmod rprof.ko");
}

static int explain_refusal(const char *said, struct error *err)
{
	const bool forbidden = strstr(said, strerror(EPERM));

	if (file_has("/proc/sys/kernel/modules_disabled", "1"))
		return fail(
			err, NOT_LOADED
			", and kernel.modules_disabled forbids it; name rprof in /etc/modules, and reboot");
	if (strstr(said, strerror(EKEYREJECTED)) || strstr(said, strerror(ENOKEY)) ||
	    (forbidden && file_has(LOCKDOWN, "[integrity]")))
		return explain_signature(err);
	if (forbidden)
		return fail(
			err, NOT_LOADED
			", and this process may not load it; outside any container, run: sudo modprobe rprof");
	return fail(err, NOT_LOADED " (%s); see dmesg, and build it again for this kernel", said);
}

int module_load(struct error *err)
{
	char said[512];
	int status;

	if (geteuid())
		return fail(err, NOT_LOADED ", and loading it needs root; run rprofctl with sudo");
	/* No signature would help. */
	if (file_has(LOCKDOWN, "[confidentiality]"))
		return fail(
			err, NOT_LOADED
			", and kernel lockdown forbids probes; boot without lockdown=confidentiality");

	status = modprobe(said, sizeof(said));
	if (!status && access("/sys/module/rprof", F_OK))
		return fail(
			err, NOT_LOADED
			", as /etc/modprobe.d or the kernel's command line blacklists it; to override that, run: sudo modprobe rprof");
	if (!status)
		return 0;
	if (status == EXIT_NO_PROGRAM || strstr(said, "not found in directory"))
		return explain_absence(err);
	return explain_refusal(said, err);
}
