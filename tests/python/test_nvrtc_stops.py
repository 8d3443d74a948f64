"""Ctrl-C during a compilation that NVRTC would take minutes for."""

from conftest import run_script


def test_ctrl_c_leaves_nvrtc_behind_and_the_process_still_ends():
    printed = run_script(
        """
        import os, signal, threading, time
        model = gpusim.loads('''local gs = require "gpusim"
          return gs.model { integrand = function(y, ctx)
            for i in gs.unroll(1, 5000) do y = math.sin(y * i) + math.exp(ctx.rng:uniform()) end
            return y
          end }''')
        def interrupt():
            while "libnvrtc" not in open("/proc/self/maps").read():
                time.sleep(0.01)
            time.sleep(1)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            model.source("cubin")
        except KeyboardInterrupt:
            print("stopped", ".entry" in gpusim.loads(POWER).source("ptx"))
        """
    )
    assert printed.split() == ["stopped", "True"]
