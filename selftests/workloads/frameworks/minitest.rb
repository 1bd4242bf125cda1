# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Tests and specs that write down when they ran.

require "minitest/spec"
require_relative "diary"

# The usual kind.
class CartTest < Minitest::Test
  3.times do |count|
    define_method("test_#{count}_items") { Diary.span("CartTest##{name}", 0.1) }
  end
end

describe "A till" do
  3.times { it("adds up") { Diary.span("A till##{name}", 0.1) } }
end

# A suite's own start, during which rprof notices the framework.
def Minitest.plugin_boot_init(_options) = Diary.work(0.2)
Minitest.extensions << "boot"

exit Minitest.run(["--no-plugins"])
