# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The timed work is converting a manual to HTML with Debian's asciidoctor.

require "asciidoctor"
require_relative "timed"

CHAPTERS = Array.new(8) do |chapter|
  <<~ADOC
    [#step#{chapter}]
    == Step #{chapter}

    Before you start *{product}*, read <<step0>> and _save_ your `work`.footnote:[Twice.]

    #{Array.new(4) { |item| ". Turn knob #{item} -> wait... then press kbd:[Enter]" }.join("\n")}

    [source,sh]
    ----
    machine --step #{chapter} <1>
    ----
    <1> Any number will do.

    WARNING: The surface is hot.

    [cols="1,2"]
    |===
    #{Array.new(5) { |row| "|Setting #{row} |From #{row} to #{row + chapter}" }.join("\n")}
    |===

  ADOC
end
MANUAL = "= Manual\n:product: The Machine\n:experimental:\n:sectnums:\n\n#{CHAPTERS.join}".freeze

def convert = Asciidoctor.convert(MANUAL, safe: :safe)

3.times { convert }
Timed.serve(rounds: 15) { convert }
