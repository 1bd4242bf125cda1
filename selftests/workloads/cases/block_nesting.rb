# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Blocks nested 16 deep in one method. Right: 16 separate block frames, each with its own line
# and level ("block (16 levels) in ..."), all with the base label `nest`.
require_relative "probe"
def pass; yield; end

def nest
  pass do
    pass do
      pass do
        pass do
          pass do
            pass do
              pass do
                pass do
                  pass do
                    pass do
                      pass do
                        pass do
                          pass do
                            pass do
                              pass do
                                pass { Probe.here }
                              end
                            end
                          end
                        end
                      end
                    end
                  end
                end
              end
            end
          end
        end
      end
    end
  end
end
nest
