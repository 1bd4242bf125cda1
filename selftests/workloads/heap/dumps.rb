# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Has Ruby write dumps of its own, into the current directory.

require "objspace"

Parcel = Struct.new(:label, :other)
Label = Class.new
KEPT = [] # rubocop:disable Style/MutableConstant

def dump(path, **options)
  File.open(path, "w") { |file| ObjectSpace.dump_all(output: file, **options) }
end

def keep(count)
  count.times { KEPT << Parcel.new(+"parcel") }
end

# Some parcels that KEPT holds, then some more, and two that hold each other.
def recent(count)
  GC.start
  since = GC.count
  keep(count)
  GC.start
  dump("first.json", since: since)
  keep(7)
  KEPT << Parcel.new(nil, Parcel.new).tap { |pair| pair.other.other = pair }.other
  GC.start
  dump("second.json", since: since)
  dump("traced.json", since: 0)
  dump("whole.json")
end

# An Array that holds a Label, from a method and a file of each name; and a class of each name.
def named(names)
  names.each do |name|
    Label.class_eval("proc { |m| define_method(m) { [Label.new] } }", name, 7).call(name.to_sym)
    KEPT << Label.new.send(name)
    next unless Class.new.respond_to?(:set_temporary_name)

    KEPT << Class.new.set_temporary_name("a #{name}").new.tap(&:singleton_class)
  end
  # Its last byte is that of a backslash.
  KEPT << Object.const_set("A\u8868".encode("Windows-31J"), Class.new).new.tap(&:singleton_class)
  GC.start
  dump("named.json")
end

ObjectSpace.trace_object_allocations_start
if ARGV[0] == "recent"
  recent(Integer(ARGV[1]))
else
  named($stdin.read.split.map { |hex| [hex].pack("H*") })
end
