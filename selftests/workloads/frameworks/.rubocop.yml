# SPDX-License-Identifier: GPL-2.0-only OR MIT
inherit_from: ../../../.rubocop.yml

# Each file's opening comment covers its class.
Style/Documentation:
  Enabled: false
