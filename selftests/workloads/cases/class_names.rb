# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Owners of methods: nested modules, singleton methods, inheritance, prepend, refinements, aliases
# and class bodies. Right: the owner is where the method was defined, not the receiver's class,
# with "." for singleton methods, and an alias keeps its original name, as in Ruby 3.4's labels.
require_relative "probe"

module Shop
  module Audit
    def total; super; end
  end

  module Billing
    def self.open; Probe.here; end

    class Invoice
      prepend Audit
      def self.build; Probe.here; end
      def total; Probe.here; end
      def original; Probe.here; end
      alias renamed original
      class << self
        Probe.here
      end
    end

    class Refund < Invoice; end
  end
end

module Loud
  refine(String) { def shout; Probe.here; end }
end
using Loud

Shop::Billing.open
Shop::Billing::Refund.build
Shop::Billing::Refund.new.total
Shop::Billing::Invoice.new.renamed
"word".shout
