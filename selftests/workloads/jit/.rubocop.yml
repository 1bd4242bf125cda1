# SPDX-License-Identifier: GPL-2.0-only OR MIT
# These run only on Rubies that have YJIT.
inherit_from: ../../../.rubocop.yml
