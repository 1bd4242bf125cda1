# SPDX-License-Identifier: GPL-2.0-only OR MIT
inherit_from: ../.rubocop.yml

# Every kind of parameter, scope and name is what the expressions are tried on.
Naming: {Exclude: [cases.rb, random.rb]}
Style/OptionalArguments: {Exclude: [cases.rb]}
Style/MultilineBlockChain: {Exclude: [cases.rb]}
Lint/ShadowingOuterLocalVariable: {Exclude: [cases.rb]}
