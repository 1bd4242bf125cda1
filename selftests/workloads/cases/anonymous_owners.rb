# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Methods whose owner has no permanent name: anonymous class, module and Struct, an object's
# singleton, a class inside an anonymous module, and a class that is named between two calls.
# Right: every frame is present, and carries an owner only where Ruby's label does.
require_relative "probe"

klass = Class.new { def in_class; Probe.here; end }
klass.new.in_class

mixin = Module.new { def in_module; Probe.here; end }
Object.new.extend(mixin).in_module

Struct.new(:field) { def in_struct; Probe.here; end }.new.in_struct

object = Object.new
def object.in_singleton
  Probe.here
end
object.in_singleton

Module.new.const_set(:Inner, Class.new { def in_nested; Probe.here; end }).new.in_nested

NamedLater = klass
NamedLater.new.in_class
