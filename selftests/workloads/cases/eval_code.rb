# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Code from strings: eval, instance_eval, class_eval and ERB with a given file and line, and eval
# with none. Right: the given path and line (even zero or negative), though no such file exists.
require_relative "probe"
require "erb"

class Page
  class_eval("def generated\n  Probe.here\nend", "generated/page.rb", 100)

  def evaluate
    eval("\nProbe.here", binding, "given.rb", 70_000)
    eval("Probe.here", binding, "zero.rb", 0)
    eval("Probe.here", binding, "negative.rb", -5)
    eval("Probe.here")
    instance_eval("[1].each { Probe.here }", "config.dsl", 7)
    self.class.class_eval("Probe.here", "body.rb", 20)
  end

  def render
    template = ERB.new("<h1>\n<% [1].each do %>\n<%= Probe.here %>\n<% end %>\n")
    template.location = ["views/page.html.erb", 10]
    template.result(binding)
  end
end

page = Page.new
page.generated
page.evaluate
page.render
