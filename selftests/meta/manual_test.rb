#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Every command and long option of --help is in rprofctl(8), and is completed by bash and zsh.
# cost: 5
# make: tools

require "pty"
require_relative "../lib/rprofctl"

MANUAL = "#{Paths::ROOT}/Documentation/rprofctl.8".freeze
ENV["PATH"] = "#{Paths::TOOLS}:#{ENV.fetch('PATH')}"

def commands = rprofctl!("--help").out.scan(/^  (\w+) /).flatten.tap { assert _1.size > 6 }

def help(command) = rprofctl!(command, "--help").out

def options(command) = help(command).sub(/^Examples?:.*/m, "").scan(/(?<![\w-])--[a-z-]+/).uniq

def formats
  rprofctl("dump", "/dev/null", "-f", "?").err[/use one of: (.*)/, 1].split(", ")
end

def events = rprofctl("record", "-e", "?").err[/\bcpu\b.*/].scan(/(?:^|, | or )([a-z]+:?)/)

# Calls the completion as readline does, with the cursor at the end of the line.
def bash(line)
  execute!("bash", "-c", <<~'BASH', "-", line, Paths::ROOT).out.split("\n")
    . /usr/share/bash-completion/bash_completion
    . "$2/dist/rprofctl.bash"
    compopt() { :; }
    COMP_LINE=$1 COMP_POINT=${#1}
    read -ra COMP_WORDS <<<"${1//=/ = }"
    [[ $1 != *' ' ]] || COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _rprofctl rprofctl
    printf '%s\n' "${COMPREPLY[@]}"
  BASH
end

# An interactive zsh, in which Tab puts every match on the line, and then prints the line.
def start_zsh
  FileUtils.mkdir("functions")
  FileUtils.cp("#{Paths::ROOT}/dist/rprofctl.zsh", "functions/_rprofctl")
  File.write(".zshrc", <<~'ZSH')
    fpath=($PWD/functions $fpath)
    autoload -U compinit && compinit -u -D
    all() { _main_complete; compstate[insert]=all; compstate[list]= }
    zle -C all complete-word all
    show() { zle all; print -r -- $'\n'"<<$BUFFER>>"; BUFFER= }
    zle -N show
    bindkey '^I' show
    PS1='ready '
  ZSH
  output, input, pid = PTY.spawn({ "ZDOTDIR" => Dir.pwd, "TERM" => "dumb" }, "zsh", "-di")
  defer { Process.kill(:KILL, pid) && Process.wait(pid) }
  output.gets("ready ")
  [input, output]
end

def zsh(line)
  input, output = @zsh ||= start_zsh
  input.write("#{line}\t")
  output.gets(">>")[/<<(.*)>>/, 1].delete_prefix(line[/.*[ =]/]).split
end

KTAP.test "the manual is well formed, and has every command, option and format" do
  assert_equal ["", "", 0], execute("mandoc", "-Tlint", "-Wwarning", MANUAL).to_a
  text = execute!("mandoc", "-Tascii", MANUAL).out.gsub(/.\x08/, "")
  assert_equal [], commands.reject { text.match?(/^   #{_1}$/) }, "commands"
  in_help = commands.flat_map { options(_1) }.uniq
  in_manual = text.scan(/(?<![\w-])--[a-z-]+/).uniq
  assert_equal [], in_help - in_manual, "options that the manual lacks"
  assert_equal [], in_manual - in_help - %w[--help --version], "options that --help lacks"
  assert_equal [], formats.reject { text.match?(/\b#{_1}\b/) }, "formats"
  assert_equal [], text.scan(/\b[\w-]+\.rst/).reject { File.file?("#{File.dirname(MANUAL)}/#{_1}") }
end

KTAP.test "each command's --help has an example" do
  assert_equal([], commands.reject { help(_1).match?(/^Examples?:\n.*rprofctl #{_1}\b/m) })
end

KTAP.test "the chart shows the figures of production.rst" do
  chart = execute!("ruby", "#{Paths::ROOT}/selftests/bench/chart.rb").out
  assert chart == File.read("#{Paths::ROOT}/Documentation/images/overhead.svg"),
         "draw it again; the head of selftests/bench/chart.rb says how"
end

%i[bash zsh].each do |shell|
  KTAP.test "#{shell} completes every command and option" do
    assert_equal commands.sort, send(shell, "rprofctl ").grep_v(/\A-/).sort
    commands.each do |command|
      offered = send(shell, "rprofctl #{command} --").map { _1.delete_suffix("=") }
      assert_equal [], options(command) - offered, command
    end
  end

  KTAP.test "#{shell} completes values" do
    FileUtils.touch("my.data")
    assert_equal formats.sort, send(shell, "rprofctl dump -f ").sort
    assert_equal %w[speedscope], send(shell, "rprofctl dump --format=spe")
    assert_equal events.flatten.uniq.sort, send(shell, "rprofctl record --event ").sort
    assert_equal %w[my.data], send(shell, "rprofctl dump -e cpu my")
    assert_equal %w[my.data], send(shell, "rprofctl record -a -o my")
    assert_equal help("heap").scan(/^  ([a-z]+) .*  /).flatten.sort,
                 send(shell, "rprofctl heap ").grep_v(/\A-/).sort
    assert_includes send(shell, "rprofctl record -F 9 -- rprofct"), "rprofctl"
  end
end
