# SPDX-License-Identifier: GPL-2.0-only OR MIT
AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false

# As wide as the C.
Layout/LineLength:
  Max: 100

Style/StringLiterals:
  EnforcedStyle: double_quotes

# A test reads best whole, from its set-up to its last assertion.
Metrics/AbcSize:
  Max: 35
Metrics/BlockLength:
  Max: 40
Metrics/MethodLength:
  Max: 20

# These count each block as a branch, so a plain chain of Enumerable calls passes the default.
Metrics/CyclomaticComplexity:
  Max: 12
Metrics/PerceivedComplexity:
  Max: 12

# $! and $? need no library, and each library costs time under emulation.
Style/SpecialGlobalVars:
  Enabled: false
