# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Examples that write down when they ran.

require "rspec/core"
require_relative "diary"

RSpec.describe "A cart" do
  6.times do |count|
    context "with #{count} items" do
      it("adds up") { Diary.span(_1.full_description, 0.1) }
    end
  end
end

# A suite's own start, during which rprof notices the framework.
RSpec.configure { |config| config.before(:suite) { Diary.work(0.2) } }

exit RSpec::Core::Runner.run([])
