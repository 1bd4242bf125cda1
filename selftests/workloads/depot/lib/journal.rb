# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What this process has done, by its own account: the truth that tests compare rprof with.
#
# Calls are counted through Rails' notifications. A wrapper or a TracePoint would change what YJIT
# makes of the methods.

require "json"
require "socket"

module Journal
  LOCK = Mutex.new

  class << self
    # Starts counting, and takes requests at NAME.journal. Either of "read" and "take" is answered
    # with the journal, and "take" empties it.
    def open(name)
      clear
      subscribe
      server = UNIXServer.new("#{name}.journal")
      Thread.new { loop { answer(server.accept) } }
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

    # Runs a request or a job, and writes down the entry that describes it.
    def span(entry)
      entry.update(pid: Process.pid, tid: Thread.current.native_thread_id, from_ns: now)
      yield.tap { entry[:returned] = true }
    ensure
      entry[:to_ns] = now
      LOCK.synchronize { @page[:spans] << entry } if @page
    end

    private

    def clear = @page = { dispatch: Hash.new(0), log: Hash.new(0), spans: [] }

    def answer(client)
      return unless (verb = client.gets(chomp: true))

      client.write(LOCK.synchronize { JSON.generate(@page).tap { clear if verb == "take" } })
    ensure
      client.close
    end

    def count(method, argument) = LOCK.synchronize { @page[method][argument] += 1 }

    def subscribe
      # Once in each call of ActionController::Metal#dispatch.
      ActiveSupport::Notifications.subscribe("start_processing.action_controller") do |*, payload|
        count(:dispatch, payload[:action])
        payload[:request].env["depot.span"]
                         .update(name: payload.values_at(:controller, :action).join("#"),
                                 id: payload[:request].request_id, dispatched_ns: now)
      end
      # By AbstractAdapter#log, and by the query cache in its place.
      ActiveSupport::Notifications.subscribe("sql.active_record") do |*, payload|
        count(:log, payload[:sql]) unless payload[:cached]
      end
    end
  end

  # The outermost middleware of Rack.
  class Requests
    def initialize(app)
      @app = app
    end

    def call(env) = Journal.span(env["depot.span"] = {}) { @app.call(env) }
  end

  # A middleware of Sidekiq's server. Only Active Job gives a job an `id` other than its `jid`.
  class Jobs
    def call(_instance, job, _queue, &work)
      id = job["wrapped"] ? job.dig("args", 0, "job_id") : job["jid"]
      Journal.span({ name: job["wrapped"] || job["class"], id:, jid: job["jid"] }, &work)
    end
  end
end
