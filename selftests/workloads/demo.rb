# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What `make demo` profiles by default: RDoc turns a Markdown page into HTML for a few seconds.
require "rdoc"

SECONDS = 10
PAGE = <<~MARKDOWN * 3
  ## Opening hours

  The shop is *open* on **weekdays**; see the [calendar](calendar.html) or call `Shop.hours`.

  1. Choose a book.
  2. Pay at the till.

  > Prices include tax.

      Shop.open { |till| till.ring(4.50) }

MARKDOWN

def render(text)
  RDoc::Markdown.parse(text).accept(RDoc::Markup::ToHtml.new(RDoc::Options.new))
end

def cpu_time
  Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
end

# The first page loads most of RDoc, which under emulation would use up the time.
render(PAGE)
stop = cpu_time + SECONDS
pages = 0
pages += 1 while render(PAGE) && cpu_time < stop
puts "rendered #{pages} pages"
