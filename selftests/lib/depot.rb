# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs workloads/depot: Rails 7.2 on Puma in cluster mode and on Sidekiq, with YJIT or without.

require "socket"
require_relative "../workloads/depot/lib/traffic"
require_relative "targets"

# Mixed into every test.
module Depot
  MODES = %w[yjit interpreter].freeze

  # conda-forge's stripped 3.3, in a container that has Debian 13's gems.
  def self.ruby = Ruby.stripped("3.3").contained.tap { _1.root = Fixtures.path("rails/root") }

  # Booting is slow, so all of a program's tests share one boot, and one deployment a mode.
  def self.deployment(mode)
    @origin ||= noting("Rails booted") { Origin.new }
    (@deployments ||= {})[mode] ||= noting("#{mode} was warm") do
      Deployment.new(@origin, mode).tap(&:warm)
    end
  end

  def self.noting(what)
    start = Time.now
    yield.tap { KTAP.note("#{what} in #{(Time.now - start).round(1)} s") }
  end

  # The warm deployment, with empty journals.
  def depot(mode = "yjit") = Depot.deployment(mode).tap(&:journals)

  # The process that deployments fork from, in a directory of its own, until the program ends.
  class Origin
    attr_reader :dir

    def initialize
      command = Depot.ruby.command("#{Paths::WORKLOADS}/depot/server.rb")
      @dir = Dir.mktmpdir("rprof-depot")
      @child = Processes::Child.new(command, {}, { chdir: dir, err: "#{dir}/log" })
      at_exit do
        @child.kill
        FileUtils.rm_r(dir)
      end
      expect(/\Aready\z/)
    end

    def puts(line) = @child.puts(line)

    # Returns the groups of its next line.
    def expect(pattern)
      line = @child.gets
      line.match(pattern)&.captures or raise KTAP::Failure, "the depot said: #{line}"
    rescue KTAP::Failure => e
      raise KTAP::Failure, "#{e.message}\n#{log}"
    end

    # What Rails, Puma and Sidekiq have written to stderr.
    def log = File.read("#{dir}/log")
  end

  # Puma and Sidekiq, with their Redis. All ids are the test's, and not the container's.
  class Deployment < KTAP::Context
    PROCESSES = 4
    CLIENTS = 3
    # Rails is compiled before the workers fork, but Puma's own methods need 30 calls in each.
    WARM_REQUESTS = { "yjit" => 32, "interpreter" => 1 }.freeze

    # The workers and Sidekiq are the master's children, so `-p master` attaches to all.
    attr_reader :master, :workers, :sidekiq

    def initialize(origin, mode)
      super()
      @origin = origin
      @mode = mode
      @journals = {}
      origin.puts(mode)
      pids = Array.new(PROCESSES) { next_process }.group_by(&:first)
      (@master,), @workers, (@sidekiq,) = %w[master worker sidekiq].map { pids[_1].map(&:last) }
    end

    def warm
      served = workers.to_h { [_1, 0] }
      until served.values.min >= WARM_REQUESTS.fetch(@mode)
        ask(2 * Traffic::PAGES.size)
        journals(workers).each { |pid, journal| served[pid] += journal["spans"].size }
      end
      run_jobs(Traffic::JOBS.size)
    end

    # Sends `count` requests from a few threads, each of `requests` in turn, and checks the answers.
    def ask(count, requests = Traffic::PAGES)
      queue = Queue.new(requests.keys.cycle.first(count)).close
      Array.new(CLIENTS) do
        Thread.new do
          Thread.current.report_on_exception = false
          while (request = queue.pop)
            ask_one(request)
          end
        end
      end.each(&:join)
    end

    # Enqueues jobs of both kinds through Puma, and waits for the last to end.
    def run_jobs(count)
      ended = -> { journal(sidekiq, keep: true)["spans"] }
      goal = ended.call.size + count
      ask(count, Traffic::JOBS)
      wait_until("#{count} jobs", every: 0.2) { ended.call.size >= goal }
      assert ended.call.all? { _1["returned"] }, "a job failed:\n#{@origin.log}"
    end

    # What a process has done since this was last asked without `keep`:
    #
    #   dispatch  the calls of ActionController::Metal#dispatch, by their `name`
    #   log       the calls of the adapter's `log`, by their `sql`
    #   spans     each request or job that has ended: its pid, tid, name, id, from_ns and to_ns,
    #             whether it has `returned`, and a request's dispatched_ns or a job's jid
    def journal(pid, keep: false)
      text = UNIXSocket.open(@journals.fetch(pid)) do |socket|
        socket.puts(keep ? "read" : "take")
        socket.read
      end
      ids = outer_ids(pid)
      JSON.parse(text).tap do |journal|
        journal["spans"].each { _1.update("pid" => pid, "tid" => ids.fetch(_1["tid"])) }
      end
    end

    def journals(pids = [*workers, sidekiq]) = pids.to_h { [_1, journal(_1)] }

    private

    # The kernel translates the pid of a socket's peer.
    def next_process
      role, inner = @origin.expect(/\A(master|worker|sidekiq) (\d+) #{@mode == 'yjit'}\z/)
      path = "#{@origin.dir}/#{inner}.journal"
      pid = UNIXSocket.open(path) { _1.getsockopt(:SOCKET, :PEERCRED).data.unpack1("i") }
      @journals[pid] = path
      [role, pid]
    end

    def ask_one(request)
      answer = UNIXSocket.open("#{@origin.dir}/#{@mode}.puma") do |socket|
        socket.write("#{request} HTTP/1.0\r\nHost: depot\r\nContent-Length: 0\r\n\r\n")
        socket.read
      end
      return if Traffic.right?(request, answer[/ (\d+)/, 1].to_i, answer)

      raise KTAP::Failure, "#{request}: #{answer[0, 500]}\n#{@origin.log}"
    end
  end
end

KTAP::Context.include(Depot)
