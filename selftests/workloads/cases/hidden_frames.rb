# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The frames that some Rubies hide, merge or relabel: clauses within clauses, Ruby's own Ruby code
# with and without a caller, aliases and copied methods.
require_relative "probe"

# Each of these is copied or aliased below.
module Origin
  def copied
    Probe.here
  end

  def function
    Probe.here
  end
  module_function :function
end

# Defines its methods, or takes them from elsewhere.
class Parent
  define_method(:copy, Origin.instance_method(:copied))

  def original
    Probe.here
  end

  def to_i
    Probe.here
    1
  end

  def clauses
    raise "first"
  rescue RuntimeError
    begin
      raise "second"
    rescue RuntimeError
      eval("Probe.here", binding, __FILE__, __LINE__)
      [1].each { Probe.here }
      eval("begin; raise; rescue; Probe.here; end", binding, __FILE__, __LINE__)
    end
  end
end

# Owns the alias, though not the code.
class Child < Parent
  alias renamed original
end

child = Child.new
child.copy
child.renamed
child.clauses
Origin.function
Integer(child)
1.then { 2.tap { Probe.here } }
1.times.map { Probe.here }
1.times.with_index.lazy.map { Probe.here }.next
