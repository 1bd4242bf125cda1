# SPDX-License-Identifier: GPL-2.0-only OR MIT
inherit_from: ../../.rubocop.yml

# Workloads run on the oldest Ruby that rprof knows.
AllCops:
  TargetRubyVersion: 2.6

# A workload's opening comment covers its classes, and its shape is the stack under test.
Style/Documentation:
  Enabled: false
Style/SingleLineMethods:
  Enabled: false
Metrics:
  Enabled: false

# Odd names and paths, eval, and frames that do nothing are what the cases are for.
Naming: {Exclude: [cases/*]}
Security/Eval: {Exclude: [cases/*]}
Style/MissingRespondToMissing: {Exclude: [cases/*]}
Lint/UselessMethodDefinition: {Exclude: [cases/*]}
Lint/UselessTimes: {Exclude: [cases/*]}
Lint/DuplicateMethods: {Exclude: [cases/*]}
Lint/Void: {Exclude: [cases/*]}
Style/EvalWithLocation:
  Enabled: false
