"""`amsod_node`, or `python -m amsod_ros`. Heavy imports wait until a signal can end them quietly."""

import atexit
import logging
import os
import signal
import sys
from types import FrameType
from typing import Any

from amsod_ros.dependencies import explain_missing
from amsod_ros.transport import use_large_image_transport


class _Signals:
    """Ends start-up at once, and asks a running node to stop between callbacks."""

    def __init__(self) -> None:
        self.running = self.received = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        first, self.received = not self.received, True
        if first and not self.running:
            raise SystemExit(0)


class _RosLog(logging.Handler):
    """Carries msn_core's log lines into the node's."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def _run(signals: _Signals) -> int:
    import cv2
    import numpy.ma  # noqa: F401  # NumPy would load it in the middle of the first frame that needs a median.
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from amsod_ros.node import AmsodNode
    from msn_core import AmsodError
    from msn_core.allocator import keep_freed_memory, share_one_heap

    keep_freed_memory(32)
    share_one_heap()
    cv2.setNumThreads(1)  # Its pictures are small here, and its threads would compete with the engine's.
    use_large_image_transport()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = AmsodNode()
    except (AmsodError, RuntimeError) as error:  # rclpy raises the latter for arguments and files that it cannot parse.
        print(f"amsod: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    logging.getLogger("msn_core").addHandler(_RosLog(node.get_logger()))
    logging.getLogger("msn_core").setLevel(logging.INFO)
    try:
        if not node.start():
            return 1
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        signals.running = True
        while not signals.received:
            executor.spin_once()
        return 0
    finally:
        node.stop()
        node.destroy_node()
        rclpy.try_shutdown()


def main() -> None:
    signals = _Signals()
    try:
        code = _run(signals)
    except SystemExit:
        code = 0
    except Exception as error:
        # A signal in the middle of an import can come out as any error.
        if not signals.received and not isinstance(error, ModuleNotFoundError):
            raise
        code = 0 if signals.received else 1
        if isinstance(error, ModuleNotFoundError) and code:
            print(f"amsod: {explain_missing(error)}", file=sys.stderr)
    # A thread may still be inside the engine, where tearing the interpreter down would abort it noisily.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
