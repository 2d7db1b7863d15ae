package tungsort.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** One task's lines, sorted by {@code tungsort sort}, as the pieces of a file. */
final class SortedChunks implements Iterator<byte[]> {
  private static final int CHUNK_SIZE = 64 << 10;

  private final Child child;
  private byte[] chunk; // read and not yet returned

  /** Sends all the lines to a new child, which writes nothing until it has them. */
  SortedChunks(Iterator<byte[]> lines) throws IOException {
    child = start(TaskContext.get());
    byte[] buffer = new byte[CHUNK_SIZE];
    int size = 0;
    while (lines.hasNext()) {
      byte[] line = lines.next();
      if (line.length < buffer.length - size) {
        System.arraycopy(line, 0, buffer, size, line.length);
        size += line.length;
      } else {
        send(buffer, size);
        send(line, line.length);
        size = 0;
      }
      buffer[size++] = '\n';
    }
    send(buffer, size);
    child.stdin().close();
  }

  @Override
  public boolean hasNext() {
    try {
      if (chunk == null) {
        chunk = child.stdout().readNBytes(CHUNK_SIZE);
      }
      if (chunk.length == 0) {
        child.awaitSuccess();
      }
      return chunk.length > 0;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public byte[] next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    byte[] next = chunk;
    chunk = null;
    return next;
  }

  private static Child start(TaskContext task) throws IOException {
    TungsortShuffleManager manager = (TungsortShuffleManager) SparkEnv.get().shuffleManager();
    manager.children().dismissIdle(); // this child takes over their budget
    Settings settings = manager.settings();
    List<String> arguments = new ArrayList<>();
    arguments.add("sort");
    arguments.add("--buffer-size=" + settings.memoryFor(task) + "b");
    arguments.add("--parallel=" + task.cpus());
    settings.localDirs().forEach(dir -> arguments.addAll(List.of("-T", dir)));
    Child child = new Child(settings.binary(), arguments, task);
    task.addTaskCompletionListener((TaskCompletionListener) done -> child.close());
    return child;
  }

  private void send(byte[] bytes, int length) throws IOException {
    try {
      child.stdin().write(bytes, 0, length);
      child.stdin().flush();
    } catch (IOException e) {
      throw child.failure(e);
    }
  }
}
