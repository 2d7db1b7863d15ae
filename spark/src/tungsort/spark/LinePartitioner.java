package tungsort.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.Partitioner;

/** Sends lines to partitions by range, in the order of their unsigned bytes. */
final class LinePartitioner extends Partitioner {
  private static final long serialVersionUID = 1;

  private final int partitions;
  private final byte[][] bounds; // bounds[i] is the least line of partition i + 1

  /** Chooses bounds that cut the sample into equal parts. */
  LinePartitioner(int partitions, List<byte[]> sample) {
    this.partitions = partitions;
    byte[][] sorted = sample.toArray(byte[][]::new);
    Arrays.sort(sorted, Arrays::compareUnsigned);
    bounds = new byte[sorted.length == 0 ? 0 : partitions - 1][];
    Arrays.setAll(bounds, i -> sorted[(int) ((i + 1L) * sorted.length / partitions)]);
  }

  @Override
  public int numPartitions() {
    return partitions;
  }

  /** Returns the number of bounds that are not above the line. */
  @Override
  public int getPartition(Object key) {
    byte[] line = (byte[]) key;
    int low = 0;
    for (int high = bounds.length; low < high; ) {
      int middle = (low + high) >>> 1;
      if (Arrays.compareUnsigned(bounds[middle], line) <= 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
