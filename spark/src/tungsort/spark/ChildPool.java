package tungsort.spark;

import java.io.File;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.spark.TaskContext;

/**
 * An executor's map-writing children, which keep their warm pages from one task to the next. One is
 * started only when none is idle, so they never outnumber the task slots. Any thread may use it.
 */
final class ChildPool implements AutoCloseable {
  private final Settings settings;
  private final Deque<Child> idle = new ArrayDeque<>(); // guarded by this
  private boolean closed; // guarded by this

  ChildPool(Settings settings) {
    this.settings = settings;
  }

  /** Returns a child that awaits a request. The caller must give it back or close it. */
  Child take(TaskContext task) throws IOException {
    for (Child child; (child = pollIdle()) != null; child.close()) {
      if (child.assign(task)) {
        return child;
      }
    }
    File binary = settings.binary();
    Child child = new Child(binary, List.of(Protocol.SUBCOMMAND), task);
    try {
      Protocol.checkGreeting(child, binary);
      return child;
    } catch (IOException | RuntimeException e) {
      child.close();
      throw e;
    }
  }

  /** Takes back a child that has answered its request. */
  synchronized void giveBack(Child child) {
    if (child.release() && !closed) {
      idle.push(child);
    } else {
      child.close();
    }
  }

  /** Ends the idle children, which frees their share of the budget. */
  void dismissIdle() {
    for (Child child; (child = pollIdle()) != null; ) {
      child.close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    dismissIdle();
  }

  private synchronized Child pollIdle() {
    return idle.poll();
  }
}
