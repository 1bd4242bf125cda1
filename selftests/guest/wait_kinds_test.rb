#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# wall gives a wait the same kind on every Ruby, and says no more of a process than is true.
# kernels: 6.1
# addresses: fixed
# cost: 25

require_relative "../lib/doings"

# Mixed into every test.
module Resolvers
  # Runs a command whose only name server is its own, in a network that has nothing else.
  def with_own_resolver(command)
    File.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    ["unshare", "--mount", "--net", "sh", "-ec",
     'mount --bind resolv.conf /etc/resolv.conf; busybox ip link set lo up; exec "$@"', "sh",
     *command]
  end
end

KTAP::Context.include(Resolvers)

Ruby.versions(%w[3.1 4.0]).each do |version|
  KTAP.test "each wait has its own kind on #{version}" do
    need_module
    command = Ruby.stripped(version).command("-W0", workload("wait_kinds"), "dns")
    child = launch(*with_own_resolver(command)).tap(&:gets)
    start_session "-p", child.pid, "-e", "wall", "--if", "$pid == #{child.pid}"
    child.puts
    count = Integer(child.gets)

    # A thread may be named after it has begun to wait.
    names = wait_until("the threads rest") do
      threads = parse_jsonl(rprofctl!("snapshot", "-p", child.pid, "-f", "jsonl").out)
      threads.to_h { _1.values_at("tid", "thread") } if threads.all? { _1.dig("fields", "wait") }
    end
    waits = records_with('"state":"blocked"').sort_by { _1["time_ns"] }
    kinds = waits.to_h { [names[_1["tid"]], _1.dig("fields", "wait")] }.except(nil)
    assert_equal count, kinds.size
    assert_equal({}, kinds.reject { |name, kind| name.start_with?("#{kind} ") })
  end
end

KTAP.test "a program that spawns gets no notice, and one with M:N threads does" do
  need_module
  ruby = Ruby.stripped("4.0")
  rprofctl! "record", "-e", "wall", "--", *ruby.command(workload("spawner"), 8)
  assert_equal "", notices

  script = "it = Thread.new { sleep }; Thread.pass until it.stop?; $stdout.syswrite($/); sleep"
  child = launch(*ruby.command("-e", script), env: { "RUBY_MN_THREADS" => "1" }).tap(&:gets)
  rprofctl! "record", "-e", "wall", "-p", child.pid, "-d", "100ms"
  assert_match(/has M:N threads/, notices)
end
