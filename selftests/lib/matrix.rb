# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Shares Rubies out among the kernels.

# A cell names an interpreter, as Ruby.of takes it.
module Matrix
  ALL = ENV["RPROF_MATRIX"] == "all"
  KERNELS = %w[6.1 6.12 5.10 newest].freeze
  # The others, such as the debug kernel, take the part of 6.12.
  KERNEL = (KERNELS & [ENV.fetch("RPROF_SERIES", nil)]).first || "6.12"

  # A guest of another processor has these on every kernel.
  FOREIGN = %w[3.1/stripped 3.3/stripped 3.3/yjit].freeze

  # This kernel's cells: under `make check`, those that `covering` gives it. Under
  # `make check-matrix` each row is one Ruby, whose cells go round the kernels.
  def self.cells(covering, rows)
    return ALL ? FOREIGN : covering.fetch("foreign") if ENV.key?("RPROF_FOREIGN")
    return covering.fetch(KERNEL) unless ALL

    rows.each_with_index.flat_map do |row, turn|
      row.select.with_index { |_, at| KERNELS[(at + turn) % KERNELS.size] == KERNEL }
    end
  end
end
