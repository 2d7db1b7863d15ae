package tungsort.spark;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.apache.spark.unsafe.Platform;

/**
 * Gathers one task's serialized records into batches, and writes each to a child in one call.
 *
 * <p>What is written between {@link #beginRecord} and {@link #endRecord} becomes a fragment: the
 * partition, a length and the bytes. A record that crosses the end of a batch goes on in a new
 * fragment. The child joins a partition's fragments in order, so no record is too large.
 */
final class BatchStream extends OutputStream {
  private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final int BATCH_HEADER = Integer.BYTES;
  private static final int FRAGMENT_HEADER = 2 * Integer.BYTES;
  private static final int END = BATCH_HEADER + Protocol.MAX_BATCH;

  private final Child child;
  private final byte[] batch = new byte[END];
  private int position = BATCH_HEADER;
  private int fragment; // where the open fragment's bytes start
  private int partition;
  private long pipeNanos;

  BatchStream(Child child) {
    this.child = child;
  }

  void beginRecord(int partition) throws IOException {
    if (END - position <= FRAGMENT_HEADER) {
      send();
    }
    this.partition = partition;
    position += FRAGMENT_HEADER;
    fragment = position;
  }

  void endRecord() {
    INT.set(batch, fragment - FRAGMENT_HEADER, partition);
    INT.set(batch, fragment - Integer.BYTES, position - fragment);
  }

  /** Sends what is left, and then the empty batch that ends the task's input. */
  void finish() throws IOException {
    if (position > BATCH_HEADER) {
      send();
    }
    send();
  }

  /** Returns the time spent writing to the child, and waiting for it to make room. */
  long pipeNanos() {
    return pipeNanos;
  }

  @Override
  public void write(int b) throws IOException {
    makeRoom();
    batch[position++] = (byte) b;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    while (length > 0) {
      int n = Math.min(length, makeRoom());
      System.arraycopy(bytes, offset, batch, position, n);
      position += n;
      offset += n;
      length -= n;
    }
  }

  /** Writes a big-endian integer. */
  void writeInt(int value) throws IOException {
    if (END - position >= Integer.BYTES) {
      INT.set(batch, position, value);
      position += Integer.BYTES;
      return;
    }
    for (int shift = 24; shift >= 0; shift -= 8) {
      write(value >>> shift);
    }
  }

  /** Writes memory on or off the heap, addressed as {@link Platform} addresses it. */
  void writeMemory(Object base, long offset, int length) throws IOException {
    while (length > 0) {
      int n = Math.min(length, makeRoom());
      Platform.copyMemory(base, offset, batch, Platform.BYTE_ARRAY_OFFSET + position, n);
      position += n;
      offset += n;
      length -= n;
    }
  }

  /** Returns the room for the open record, after moving on to a new batch if there is none. */
  private int makeRoom() throws IOException {
    if (position == END) {
      endRecord();
      beginRecord(partition);
    }
    return END - position;
  }

  private void send() throws IOException {
    INT.set(batch, 0, position - BATCH_HEADER);
    long start = System.nanoTime();
    try {
      child.stdin().write(batch, 0, position);
      child.stdin().flush();
    } catch (IOException e) {
      throw child.failure(e);
    }
    pipeNanos += System.nanoTime() - start;
    position = BATCH_HEADER;
  }
}
