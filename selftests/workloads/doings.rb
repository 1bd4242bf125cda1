# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "processor"

# Does known numbers of known things. Reads lines such as "raises 100", calls that method of Doings,
# and answers with the numbers that it returns.
module Shop
  Item = Class.new { def initialize(sku); @sku = sku; end }
  OutOfStock = Class.new(StandardError)

  module Priced
    def price; 1; end
  end

  module Audited
    def checkout; super + 1; end
  end

  class Base
    def inherited_one; 1; end
  end

  class Cart < Base
    include Priced
    prepend Audited
    attr_reader :region

    def self.find; 1; end

    def initialize(region)
      super()
      @region = region
    end

    def add(item, quantity = 1, note = "none", gift: quantity > 2)
      [item, note, gift]
    end

    def checkout; 1; end

    def flaky(failures)
      raise OutOfStock if (failures -= 1) >= 0
    rescue OutOfStock
      retry
    end

    alias put add
    %i[left right].each { |name| define_method(name) { name } }
  end
end

class Doings
  CART = Shop::Cart.new("eu")

  def now; Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond); end

  def raises(count)
    count.times do |n|
      rescued { raise Shop::OutOfStock, "no sku #{n}" }
      rescued { Integer("x") }
      rescued { raise EOFError }
    end
  end

  # A fiber's stack is soon full.
  def blunders(_)
    rescued { Object::Nowhere }
    rescued { nil.frobnicate }
    rescued { "x" * (1 << 60) }
    Fiber.new { rescued { bottomless } }.resume
  end

  def bottomless; bottomless; end

  def rescued
    yield
  rescue StandardError, NoMemoryError, SystemStackError
    nil
  end

  def gc_counts; GC.stat.values_at(:count, :major_gc_count); end

  # The counts of GCs before and after.
  def collects(count)
    before = gc_counts
    GC.start
    litter(count)
    before + gc_counts
  end

  # Ruby sweeps in one step unless there is much to free. A few objects keep every page.
  def fills(count)
    (@filling = Array.new(count) { [] }.each_slice(10).map(&:first)).size
  end

  def litter(count)
    goal = GC.count + count
    Array.new(1000) { [] } while GC.count < goal
  end

  # Four calls in each round, one for each way to enter the method.
  def adds(count)
    count.times do |n|
      item = Shop::Item.new("sku-#{n}")
      CART.add(item)
      CART.add(item, n)
      CART.add(item, n, "note", gift: :yes)
      CART.put(item, 0)
    end
  end

  def adds_in_thread(count)
    Thread.new { adds(count) }.join && 0
  end

  def adds_in_child(count)
    Process.wait(fork { adds_in_thread(count) && exit!(0) })
  end

  # Goes on in a child, whose pid is the answer.
  def moves_on(_count)
    exit!(0) if fork
    Process.pid
  end

  # Threads, forks and execs come and go until there is another line to read.
  def storms(_count)
    puts 0
    failures = 0
    until IO.select([$stdin], nil, nil, 0)
      threads = Array.new(4) { Thread.new { adds(1) && raises(1) && sleep(0.001) } }
      adds_in_child(1)
      failures += 1 unless $?.success? && system("true")
      threads.each(&:join)
    end
    $stdin.gets && failures
  end

  # Answers with how many objects the VM has counted meanwhile.
  def litters(count)
    before = GC.stat(:total_allocated_objects)
    count.times { Object.new }
    GC.stat(:total_allocated_objects) - before
  end

  # Keeps every tenth of its objects, in a thread whose name is too long for the kernel.
  def hoards(count)
    named("a hoarder of many items") do
      @hoard = Array.new(count) { Shop::Item.new(Process.ppid) }.each_slice(10).map(&:first)
      spin(150)
    end.join
    2.times { GC.start }
  end

  def restarts(_count); exec("/proc/self/exe", "--disable-gems", __FILE__); end

  # The pid of a child that has become another program.
  def spawns(_count); spawn("sleep", "600"); end

  def spawns_collector(_count)
    spawn("/proc/self/exe", "--disable-gems", "-e", "loop { GC.start; sleep 0.1 }")
  end

  def address_of(string); [string].pack("P").unpack1("Q"); end

  # Writes a byte this many times, and has the kernel do the same, under its own watchpoint.
  def writes_watched(count)
    byte = [0].pack("C")
    attr = [5, 72, 2, address_of(byte), 1].pack("LLx44LQQ")
    watchpoint = IO.new(syscall(Processor::CALLS[:perf_event_open], address_of(attr), 0, -1, -1, 0))
    getrandom = Processor::CALLS[:getrandom]
    count.times { byte.setbyte(0, 1) && syscall(getrandom, address_of(byte), 1, 0) }
    watchpoint.sysread(8).unpack1("Q").tap { watchpoint.close }
  end

  # io_uring_setup(), with a thread of the kernel's to poll the ring.
  def polls(_count); syscall(425, 1, address_of(@params = [2].pack("x8Lx108"))); end

  def others(count)
    count.times { [CART.price, CART.inherited_one, CART.checkout, Shop::Cart.find] }
    count.times { [CART.left, CART.right, CART.right] }
  end

  # What Ruby itself counts as calls of a method that retries.
  def retries(count)
    calls = 0
    trace = TracePoint.new(:call) { |call| calls += 1 if call.method_id == :flaky }
    trace.enable { CART.flaky(count) }
    calls
  end

  def redefines(_count)
    Shop::Cart.class_eval("def add(*); end; alias put add") && 0
  end

  # Every other call of rb_ensure lasts this many milliseconds.
  def naps(milliseconds)
    3.times { [0, milliseconds].each { |nap| Mutex.new.synchronize { sleep(nap / 1000.0) } } }
  end

  # The same, in fibers that take turns, and left by an exception too.
  def naps_in_fibers(milliseconds)
    fibers = Array.new(2) { Fiber.new { Mutex.new.synchronize { Fiber.yield } } }.each(&:resume)
    rescued { Mutex.new.synchronize { raise } }
    sleep(milliseconds / 1000.0)
    fibers.each(&:resume).size
  end

  def named(name)
    Thread.new do
      Thread.current.name = name
      yield
    end
  end

  def settled(threads)
    Thread.pass until threads.all?(&:stop?)
    threads.size
  end

  # Threads that wait for ever, each in its own way.
  def idles(_count)
    reader, @writer = IO.pipe
    (@lock = Mutex.new).lock
    settled([named("idle sleep") { sleep }, named("idle io") { reader.read(1) },
             named("idle lock") { @lock.lock }])
  end

  def spin(milliseconds)
    deadline = now + (milliseconds * 1_000_000)
    nil while now < deadline
  end

  # A thread that works in bursts far shorter than a tick. Answers with bounds on its life.
  def bursts(count)
    before = now
    inside = named("bursts") do
      from = now
      count.times { spin(1) || sleep(0.002) }
      now - from
    end.value
    # Its native thread ends a little later, and a tick that meets it then takes a tick's share.
    [inside, now - before].tap { sleep 0.1 }
  end

  # One thread is woken from a queue, and then kept from the GVL by another.
  def contends(milliseconds)
    queue = Queue.new
    settled([woken = named("woken") { queue.pop }])
    named("spinner") { (queue << 1) && spin(milliseconds) }.join
    woken.join && 0
  end
end

$stdout.sync = true
doings = Doings.new
puts "ready"
while (line = $stdin.gets)
  name, count = line.split
  puts Array(doings.public_send(name, Integer(count))).join(" ")
end
