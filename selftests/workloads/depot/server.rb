# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Boots the application once, and runs each deployment of it in a fork: Puma in cluster mode, with
# Sidekiq as one more child of its master. All sockets are in the working directory.
#
# A line on stdin, "yjit" or "interpreter", starts the deployment of that name. Each of its
# processes then prints its role, its pid and whether it has YJIT on, or else why it failed. All
# end with this process, which is the first of its container.

require_relative "config/application"
require_relative "lib/traffic"
require "puma"
require "puma/configuration"
require "puma/launcher"

WORKERS = 2
THREADS = 2
# Seconds. Puma must not take a slow guest for a hung worker.
PATIENCE = 3600
# YJIT compiles a method at its 30th call.
WARM_ROUNDS = 32

def start_redis(name)
  spawn("/usr/bin/redis-server", "--port", "0", "--unixsocket", "#{name}.redis", "--save", "",
        "--hz", "1", "--locale-collate", "C", in: File::NULL, out: "#{name}.redis.log")
  sleep 0.05 until File.socket?("#{name}.redis")
  Sidekiq.default_configuration.redis = { path: "#{name}.redis", timeout: PATIENCE }
end

# Loads and compiles before the forks what each of them would otherwise.
def rehearse(rounds, requests)
  rounds.times { requests.each_key { Traffic.serve(_1) } }
  Rails.application.executor.wrap { [InvoiceJob, ShipmentJob].each { _1.new.perform(7) } }
  ActiveRecord::Base.connection_pool.disconnect!
end

def announce(role)
  Journal.open(Process.pid)
  $stdout.syswrite("#{role} #{Process.pid} #{RubyVM::YJIT.enabled?}\n")
end

def run_sidekiq
  require "sidekiq/cli"
  Sidekiq.configure_server do |config|
    config[:reloader] = Sidekiq::Rails::Reloader.new
    config.server_middleware { _1.prepend(Journal::Jobs) }
    config.on(:startup) { announce("sidekiq") }
  end
  Sidekiq::CLI.instance.parse(["-c", THREADS.to_s, "-r", Rails.root.to_s])
  Sidekiq::CLI.instance.run(boot_app: false, warmup: false)
end

def run_puma(name)
  settings = Puma::Configuration.new(config_files: ["-"]) do |puma|
    puma.app Rails.application
    puma.bind "unix://#{name}.puma"
    puma.workers WORKERS
    puma.threads THREADS, THREADS
    puma.preload_app!
    puma.worker_timeout PATIENCE
    puma.worker_boot_timeout PATIENCE
    puma.on_worker_boot { announce("worker") }
  end
  launcher = Puma::Launcher.new(settings, log_writer: Puma::LogWriter.new($stderr, $stderr))
  launcher.events.on_booted { announce("master") }
  launcher.run
end

def deploy(name)
  start_redis(name)
  rehearse(1, Traffic::JOBS)
  Sidekiq.redis(&:flushdb)
  if name == "yjit"
    RubyVM::YJIT.enable
    rehearse(WARM_ROUNDS, Traffic::PAGES)
  end
  fork { run_sidekiq }
  run_puma(name)
end

at_exit { $stdout.syswrite("#{$!.inspect}\n") if $! }
Sidekiq.default_configuration.logger = Sidekiq::Logger.new($stderr, level: :warn)
rehearse(1, Traffic::PAGES.merge(Traffic::SLOW))
$stdout.syswrite("ready\n")
while (name = $stdin.gets(chomp: true))
  fork { deploy(name) }
end
