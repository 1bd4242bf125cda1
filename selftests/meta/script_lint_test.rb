#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the linters over the script of the html format.
# cost: 10

require_relative "../lib/paths"
require_relative "../lib/processes"

PAGE = "#{Paths::ROOT}/ctl/report/html".freeze

# Only Debian's own Node.js looks for Debian's modules by itself.
MODULES = { "NODE_PATH" => "/usr/share/nodejs:/usr/lib/nodejs" }.freeze

def lint(*command)
  result = execute(*command, chdir: PAGE, env: MODULES)
  assert result.status.zero?, result.out + result.err
end

KTAP.test "eslint" do
  lint "/usr/bin/eslint", "--format=unix", "."
end

KTAP.test "tsc" do
  lint "/usr/bin/tsc", "--project", "."
end

KTAP.test "every file of the page names its licence, and can stand inside HTML" do
  Dir["#{PAGE}/*.{css,html,js}"].each do |file|
    assert_match(/SPDX-License-Identifier: GPL-2.0-only OR MIT/, File.read(file, 100), file)
    assert_equal nil, File.read(file)[%r{</s(cript|tyle)|<!--}i], file unless file.end_with?("html")
  end
end
