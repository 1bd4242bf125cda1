#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# No report shows a password from a command line, and each still tells the processes apart.
# cost: 2

require_relative "helper"

SECRET = "s3cr3t"

TITLES = [
  "ruby app.rb", "puma 6.4.2 (tcp://0.0.0.0:3000,unix:///run/puma.sock) [shop]",
  "puma 6.4.2 (tcp://[::]:3000) [shop]", "puma: cluster worker 0: 412 [shop]",
  "sidekiq 7.2.0 auth-api [2 of 10 busy] stopping", "unicorn_rails master (old)",
  "Passenger RubyApp: /srv/shop (production)", "thin server (0.0.0.0:3000) [shop]",
  "resque-2.6.0: Processing mail since 1700000000 [Mailer]", "delayed_job.0",
  "pitchfork (gen:0) worker[3] - requests: 9, waiting", "bin/rails server",
  "solid-queue-worker(1.1.0): waiting for jobs in *", "/rvm/ruby-3.1@shop/bin/rake db:migrate",
  "puma: cluster worker 0: 412 [app1]", "sidekiq 7.2.0 web-7d9f8 [0 of 10 busy]",
  "s3-sync v2.1 worker[3]: MailJob since 1700000000 [shop]"
].freeze

# Each % is the secret.
LINES = {
  "ruby app.rb --password=%" => "ruby app.rb ...", "ruby app.rb -p%" => "ruby app.rb ...",
  "ruby app.rb --password two words %" => "ruby app.rb ...", "ruby app.rb %" => "ruby app.rb ...",
  "ruby -e connect %" => "ruby -e ...", "ruby -wne%" => "ruby -e ...", "ruby - %" => "ruby - ...",
  "ruby -r % -I% -W0 --yjit --enable % -wC % app.rb" => "ruby app.rb",
  "ruby --new-option % app.rb" => "ruby", "ruby -s -- app.rb -key=%" => "ruby app.rb ...",
  "/bin/ruby3.1 bin/bundle exec ruby -e %" => "/bin/ruby3.1 bin/bundle exec ruby -e ...",
  "ruby bin/bundle exec sidekiq -r %" => "ruby bin/bundle exec sidekiq ...",
  "bin/rake db:seed TOKEN=%" => "bin/rake db:seed ...", "rake user:add[%]" => "rake ...",
  "bin/rails runner User.add %" => "bin/rails runner ...", "/bin/tool %" => "/bin/tool ...",
  "/opt/embedded app.rb %" => "/opt/embedded app.rb ...", "KEY=% ruby app.rb" => "...",
  "unicorn worker[1] -c x --token %" => "unicorn worker[1] ...", "worker %==" => "worker ...",
  "worker (-p%)" => "worker ...", "worker[--key %]" => "...", "worker db=a %" => "worker ...",
  "worker Password: %" => "worker Password: ...", "worker api_token:%" => "worker ...",
  'worker {"a": "%"}' => "worker ...", "worker bob:%@db" => "worker ...",
  "worker redis://:%@db:6379/0" => "worker redis://db:6379",
  "worker https://%@host" => "worker https://host", "worker https://h/%" => "worker https://h",
  "worker pg://bob:a/@%@db x" => "worker pg://db ...", "worker pg://u:%?@db" => "worker pg://...",
  "worker https://h?to=a@%" => "worker https://...", "worker https://h#%" => "worker https://h",
  "worker pg://bob:% %@db" => "worker pg://... ...", "worker url=pg://u:%@db" => "worker ...",
  "redis://:%@db" => "redis://db", "worker 3 % idle" => "worker 3 ...",
  "worker [shop:%]" => "worker ...", "unicorn master %" => "unicorn master ...",
  "worker sk_live_%" => "worker ...", "worker kqZxTbWpLmNvRsDfGhJcYa" => "worker ...",
  "worker 4111111111111111" => "worker ...",
  "puma 6.4.2 (ssl://0.0.0.0:443?key_password=a,%&b=c,tcp://bob:%@[::1]:80) [shop]" =>
    "puma 6.4.2 (ssl://0.0.0.0:443,tcp://[::1]:80) [shop]"
}.transform_keys { _1.gsub("%", SECRET) }.freeze

def capture_of(*commands)
  commands.each.with_index(1).with_object(Capture.new) do |(command, pid), capture|
    capture.record(:process, pid, command, "3.4.1").sample(%w[main], thread: [pid, pid, "main"])
  end.save
end

def shown(command) = export(capture_of(command), "text")[/^pid 1, Ruby 3.4.1: (.*)/, 1]

KTAP.test "a program, its script and a server's title stay" do
  assert_equal TITLES, TITLES.map { shown(_1) }
end

KTAP.test "arguments and credentials go, and what is left stays when it is read again" do
  LINES.each do |line, expected|
    assert_equal [expected, expected], [shown(line), shown(expected)], line
  end
end

KTAP.test "no format has the secret of a capture that holds it" do
  path = capture_of(*LINES.keys)
  [*FORMATS.map { ["-f", _1] }, %w[--top], %w[--trace], ["--diff", path]].each do |options|
    result = execute!(Paths::REPORT, *options, path)
    assert !(readable(result.out) + result.err).include?(SECRET), options.join(" ")
  end
end

KTAP.test "no snapshot of a running process has its secret" do
  File.write("app.rb", "$0 = ARGV[1] if ARGV[1]; puts 1; $stdout.flush; sleep")
  { ["--password=#{SECRET}"] => "ruby app.rb ...",
    [SECRET, "jobs (redis://:#{SECRET}@db/0) [2 busy]"] => "jobs (redis://db) [2 busy]" }
    .each do |arguments, kept|
    child = launch("ruby", "--disable-gems", "app.rb", *arguments).tap(&:gets)
    outputs = FORMATS.map { readable(rprofctl!("snapshot", "-p", child.pid, "-f", _1).out) }
    assert_equal [], outputs.grep(/#{SECRET}/o)
    assert_includes outputs[FORMATS.index("firefox")], %("#{kept}")
  end
end

KTAP.test "of the kernel's list of arguments, a script keeps its spaces and a title no leftovers" do
  { ["ruby", "-I", "a #{SECRET}", "my app.rb", SECRET] => 'ruby my\ app.rb ...',
    ["shop", SECRET] => "shop ...", ["worker 3", "", SECRET] => "worker 3" }.each do |argv, kept|
    assert_equal [kept, kept], [shown("#{argv.join("\0")}\0"), shown(kept)]
  end
end
