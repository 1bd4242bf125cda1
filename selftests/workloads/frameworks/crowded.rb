# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Parks threads in Desk#serve, each with an env of another shape. Prints the name and the id that
# each env has, and then "ready".

NAME = "desk.request.name"
ID = "desk.request.id"
# As long as the name's key, and one of them with the same first word.
TWINS = %w[desk.request.fame help.request.name].freeze

# The framework.
class Desk
  def serve(env) = sleep && env
end

def crowded_env(number, random)
  headers = Array.new(random.rand(14..50)) { ["HEADER_#{_1}", "x"] }
  own = [[NAME, "name #{number}"], [ID, "id #{number}"]].select { random.rand(4).positive? }
  own.each { headers.insert(random.rand(headers.size + 1), _1) }
  headers.to_h.tap do |env|
    env.delete(NAME) if random.rand(8).zero?
    env[[*TWINS, NAME].sample(random:)] = "last #{number}" if random.rand(2).zero?
  end
end

random = Random.new(1)
300.times do |number|
  env = crowded_env(number, random)
  thread = Thread.new { Desk.new.serve(env) }
  Thread.pass until thread.stop?
  puts [env.fetch(NAME, "none"), env[ID]].join("\t")
end
puts "ready"
$stdout.flush
sleep
