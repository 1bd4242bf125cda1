# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "kprobes"
require_relative "rig"

# A call, and the probe on it. `exact` says that nothing but the measured calls fires that probe.
Subject = Struct.new(:name, :call, :event, :empty, :exact)

# Measures one subject under each condition. Every method returns the cycles of each call, and
# checks by counting that the probe fired, or did not, as the row's name says.
class Rows < KTAP::Context
  include Kprobes

  # Most periods then have one tick of ours and none of the kernel's.
  TICK_RATE = 4000
  TICK_NS = 1_000_000_000 / TICK_RATE
  # At the rate of 1, wall's own ticks stay out of the median. Its round trip to another process is
  # two switches and one wait. The scheduler's own work drifts, so a row can come out negative.
  SUBJECTS = [
    Subject.new("getpid()", :getpid, %w[kprobe:__x64_sys_getpid], :kprobe, false),
    Subject.new("uprobe", :vm, %w[uprobe:rb_ary_rotate], :uprobe, true),
    Subject.new("tick", :stolen, ["cpu", "-F", TICK_RATE], :tick, false),
    Subject.new("method:", :method, %w[method:Object#probed], :watchpoint, true),
    Subject.new("wall", :round_trip, %w[wall -F 1], :switch, false)
  ].freeze

  SHALLOW = 10
  # The frames of one round fit in a ring, so no row depends on how soon the collector wakes.
  FRAMES_PER_ROUND = 24_000

  def initialize(rig, subject, rounds:, calls:)
    super()
    @rig = rig
    @subject = subject
    @rounds = rounds
    @calls = calls
  end

  def unmodified = unprobed(loaded: false)

  def idle = unprobed(loaded: true)

  def empty
    @rig.loaded = true
    vm, watched = target.ask(:addresses)
    argument = { uprobe: vm, watchpoint: watched, tick: TICK_NS, switch: 0 }.fetch(@subject.empty)
    error = target.ask(:arm, @subject.empty, argument).first
    assert error.zero?, "cannot arm it: #{SystemCallError.new(error).message}"
    under_empty_probe
  ensure
    target.ask(:disarm)
  end

  def no_target = unrecorded("-p", witness.pid)

  def rejected = unrecorded("--if", "$pid == #{witness.pid}", "-p", "#{target.pid},#{witness.pid}")

  def recorded(depth)
    @rig.session("-e", *@subject.event, "-p", target.pid)
    calls = [@calls, FRAMES_PER_ROUND / depth].min
    Array.new(@rounds) do
      counted(target, depth, calls) do
        records, lost = @rig.news
        assert_equal 0, lost, "lost records" unless ticks?
        records
      end
    end.flatten
  end

  private

  def target = @rig.target

  def witness = @rig.witness

  def ticks? = @subject.empty == :tick

  def time(puppet, depth = SHALLOW, calls = @calls)
    return puppet.ask(:time, :stolen, depth, calls, (TICK_NS * @rig.cycles_per_ns).round) if ticks?

    cost = @rig.clock_cost
    puppet.ask(:time, @subject.call, depth, calls).map { |cycles| cycles - cost }
  end

  def time_rounds = Array.new(@rounds) { time(target) }.flatten

  # Times calls that must each fire the probe; the block gives the hits since it was last called.
  # A busy host can keep every tick from a short run, which is then made again.
  def counted(puppet, depth, calls)
    wait_until("a hit") do
      times = time(puppet, depth, calls)
      hits = yield
      next hits.positive? && times if ticks?

      assert @subject.exact ? hits == calls : hits >= calls, "#{hits} hits in #{calls} calls"
      times
    end
  end

  def unprobed(loaded:)
    @rig.loaded = loaded
    skip "something else has a kprobe on getpid" if kprobe_lines.any?
    skip "another rprof session is running; stop it" if loaded && @rig.sessions.any?
    assert_equal loaded, File.directory?("/sys/module/rprof"), "rprof is loaded"
    time_rounds
  end

  def under_empty_probe
    Array.new(@rounds) do
      before = target.ask(:state).first
      counted(target, SHALLOW, @calls) { target.ask(:state).first - before }
    end.flatten
  end

  def unrecorded(*options)
    @rig.session("-e", *@subject.event, *options)
    time_rounds.tap do
      assert_equal [0, 0], @rig.news, "the target's records and losses"
      counted(witness, SHALLOW, @calls) { @rig.news.first }
    end
  end
end
