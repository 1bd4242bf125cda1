# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A resolver five fields deep in a query, under Debian's graphql gem, whose runtime nests blocks
# ten and more levels in one method. Right: every frame of the gem, with its owner.
require_relative "cases/probe"

require "ostruct"
require "rubygems"
require "set"

# The gem is pure Ruby, so every interpreter can load Debian's copy.
$LOAD_PATH.concat(Dir["/usr/share/rubygems-integration/all/gems/graphql-[0-9]*/lib"])
# It needs these two, which newer Rubies have moved from the standard library to bundled gems.
$LOAD_PATH.concat(Dir["#{Gem.default_dir}/gems/{base64,racc}-*/lib"])
require "graphql"

# A tree without end.
class Node < GraphQL::Schema::Object
  field :child, self, null: false
  field :children, [self], null: false
  field :weight, Integer, null: false

  def child
    :node
  end

  def children
    [:node]
  end

  def weight
    Probe.here
    1
  end
end

class Tree < GraphQL::Schema
  query Node
end

result = Tree.execute("{ weight child { children { child { children { weight } } } } }").to_h
abort result.inspect unless result.dig("data", "child", "children", 0, "child", "children", 0)
