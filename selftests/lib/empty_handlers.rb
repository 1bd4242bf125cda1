# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Shows what the trap of a uprobe or a watchpoint costs without its handler.
module EmptyHandlers
  # The functions that the kernel calls.
  HANDLERS = %w[watchpoint_hit uprobe_hit].freeze
  # xor %eax, %eax; ret
  RETURN_ZERO = "\x31\xC0\xC3".b
  ENDBR64 = "\xF3\x0F\x1E\xFA".b

  # Runs the block under a copy of the module whose probes are the same, but do nothing.
  def with_empty_handler
    File.binwrite("empty.ko", emptied(File.binread(Paths::MODULE)))
    without_module do
      execute! "insmod", "empty.ko"
      yield
    ensure
      execute! "rmmod", "rprof"
    end
  end

  def emptied(bytes)
    HANDLERS.each_with_object(bytes) do |name, _|
      listing = execute!("objdump", "--file-offsets", "--disassemble=#{name}", Paths::MODULE).out
      at = assert_match(/<#{name}> \(File Offset: 0x(\h+)\):/, listing)[1].hex
      at += ENDBR64.size if bytes[at, ENDBR64.size] == ENDBR64
      bytes[at, RETURN_ZERO.size] = RETURN_ZERO
    end
  end
end
