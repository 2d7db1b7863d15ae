import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import org.apache.spark.PartitionIdPassthrough;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.shuffle.ShuffleWriteProcessor;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.storage.ShuffleDataBlockId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryAllocator;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;
import org.apache.spark.util.collection.unsafe.sort.RecordComparator;
import org.apache.spark.util.collection.unsafe.sort.UnsafeExternalSorter;
import org.apache.spark.util.collection.unsafe.sort.UnsafeSorterIterator;
import scala.Option;
import scala.Tuple2;
import scala.concurrent.Await;
import scala.concurrent.duration.Duration;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * Times Spark's own sorters, and checks their outputs. The benchmark's README defines the workloads.
 *
 * <pre>
 * run pairs N
 * run packed N PARTITIONS
 * run extsort N BUDGET CODEC [FILE numeric|text]
 * run shuffle N BUDGET CODEC PARTITIONS
 * run version
 * </pre>
 */
public final class SparkPeer {
  private static final int WARM_UPS = setting("PEER_WARM_UPS", 2);
  private static final int WARM_UP_RECORDS = setting("PEER_WARM_UP_RECORDS", Integer.MAX_VALUE);
  private static final boolean SYNC = setting("PEER_SYNC", 0) != 0;
  private static final int RUNS = setting("PEER_RUNS", 3);
  private static final int RECORD_BYTES = 96;

  /** One timed run: returns the seconds that count. */
  private interface Trial {
    double run() throws Exception;
  }

  /** SplitMix64, so that a Go program can produce the same keys. */
  private static final class Keys {
    private static final long SEED = 42;
    private static final long STEP = 0x9e3779b97f4a7c15L;
    private long state = SEED;

    long next() {
      return mix(state += STEP);
    }

    static long at(long i) {
      return mix(SEED + (i + 1) * STEP);
    }

    private static long mix(long z) {
      z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
      z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
      return z ^ (z >>> 31);
    }
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("version")) {
      System.out.printf("Spark %s, Java %s%n",
          org.apache.spark.package$.MODULE$.SPARK_VERSION(), System.getProperty("java.version"));
      return;
    }
    int n = Integer.parseInt(args[1]);
    double seconds = switch (args[0]) {
      case "pairs" -> median(pairs(n));
      case "packed" -> median(packed(n, Integer.parseInt(args[2])));
      case "extsort" -> {
        try (JavaSparkContext spark = start(args[2], args[3])) {
          DataSet set = args.length > 4 ? DataSet.load(Path.of(args[4]), args[5].equals("text")) : null;
          yield median(n, records -> () -> spark.parallelize(List.of(0), 1)
              .map(unused -> set == null ? extsort(records) : extsort(set, records)).first());
        }
      }
      case "shuffle" -> {
        try (JavaSparkContext spark = start(args[2], args[3])) {
          yield median(n, records -> () -> shuffle(spark, records, Integer.parseInt(args[4])));
        }
      }
      default -> throw new IllegalArgumentException("unknown workload " + args[0]);
    };
    System.out.printf(Locale.ROOT, "%.9f s\t%.1f ns/record%n", seconds, seconds * 1e9 / n);
  }

  private static int setting(String name, int otherwise) {
    String value = System.getenv(name);
    return value == null ? otherwise : Integer.parseInt(value);
  }

  private static void check(boolean ok, String fault) {
    if (!ok) throw new AssertionError("wrong output: " + fault);
  }

  private static double median(Trial trial) throws Exception {
    return median(trial, trial);
  }

  /** Times a trial of n records, after warm-ups that may have fewer. */
  private static double median(int n, IntFunction<Trial> trialOf) throws Exception {
    return median(trialOf.apply(Math.min(n, WARM_UP_RECORDS)), trialOf.apply(n));
  }

  private static double median(Trial warmUp, Trial trial) throws Exception {
    for (int i = 0; i < WARM_UPS; i++) warmUp.run();
    double[] seconds = new double[RUNS];
    for (int i = 0; i < RUNS; i++) seconds[i] = trial.run();
    Arrays.sort(seconds);
    return seconds[RUNS / 2];
  }

  private static double since(long start) {
    return (System.nanoTime() - start) / 1e9;
  }

  private static Trial pairs(int n) {
    LongArray array = new LongArray(MemoryAllocator.UNSAFE.allocate(32L * n));
    return () -> {
      Keys keys = new Keys();
      for (int i = 0; i < n; i++) {
        array.set(2 * i, i);
        array.set(2 * i + 1, keys.next());
      }
      long start = System.nanoTime();
      int first = RadixSort.sortKeyPrefixArray(array, 0, n, 0, 7, false, false);
      double seconds = since(start);
      for (int i = first; i < first + 2 * n; i += 2) {
        check(array.get(i) < n && array.get(i + 1) == Keys.at(array.get(i)), "damaged pair");
        check(i == first || Long.compareUnsigned(array.get(i - 1), array.get(i + 1)) < 0, "out of order");
      }
      return seconds;
    };
  }

  private static Trial packed(int n, int partitions) {
    LongArray array = new LongArray(MemoryAllocator.UNSAFE.allocate(16L * n));
    return () -> {
      Keys keys = new Keys();
      for (int i = 0; i < n; i++) array.set(i, Long.remainderUnsigned(keys.next(), partitions) << 40 | i);
      long start = System.nanoTime();
      int first = RadixSort.sort(array, n, 5, 7, false, false);
      double seconds = since(start);
      for (int i = first; i < first + n; i++) {
        long id = array.get(i) & (1L << 40) - 1;
        check(id < n && array.get(i) >>> 40 == Long.remainderUnsigned(Keys.at(id), partitions), "damaged pointer");
        check(i == first || Long.compareUnsigned(array.get(i - 1), array.get(i)) < 0, "out of order");
      }
      return seconds;
    };
  }

  /** Starts a one-task local Spark with the given off-heap budget and codec. */
  private static JavaSparkContext start(String budget, String codec) {
    boolean compress = !codec.equals("none");
    SparkConf conf = new SparkConf().setMaster("local[1]").setAppName("peer")
        .set("spark.ui.enabled", "false")
        .set("spark.log.level", "ERROR")
        .set("spark.driver.host", "127.0.0.1")
        .set("spark.driver.bindAddress", "127.0.0.1")
        .set("spark.memory.offHeap.enabled", "true")
        .set("spark.memory.offHeap.size", budget)
        .set("spark.shuffle.compress", String.valueOf(compress))
        .set("spark.shuffle.spill.compress", String.valueOf(compress))
        .set("spark.io.compression.codec", compress ? codec : "lz4");
    return new JavaSparkContext(conf);
  }

  /** Keys that fit the prefix get the radix sort; longer ones need a comparator, and so TimSort. */
  private static UnsafeExternalSorter sorter(boolean longKeys) {
    SparkEnv env = SparkEnv.get();
    TaskContext task = TaskContext.get();
    return UnsafeExternalSorter.create(
        task.taskMemoryManager(), env.blockManager(), env.serializerManager(), task,
        longKeys ? KeyBytes::new : Tie::new,
        PrefixComparators.BINARY, 4096, env.memoryManager().pageSizeBytes(),
        Integer.MAX_VALUE, Long.MAX_VALUE, !longKeys);
  }

  /** Sorts the standard workload. */
  private static double extsort(int n) throws Exception {
    long start = System.nanoTime();
    UnsafeExternalSorter sorter = sorter(false);
    Keys keys = new Keys();
    ByteBuffer record = ByteBuffer.allocate(RECORD_BYTES);
    for (int i = 0; i < n; i++) {
      long key = keys.next();
      record.putLong(0, key).putLong(8, i);
      sorter.insertRecord(record.array(), Platform.BYTE_ARRAY_OFFSET, RECORD_BYTES, key, false);
    }
    long previous = 0;
    long ids = 0;
    for (UnsafeSorterIterator it = sorter.getSortedIterator(); it.hasNext(); ) {
      it.loadNext();
      if (Long.compareUnsigned(it.getKeyPrefix(), previous) < 0) throw new AssertionError("wrong output: out of order");
      previous = it.getKeyPrefix();
      ids += Long.reverseBytes(Platform.getLong(it.getBaseObject(), it.getBaseOffset() + 8));
    }
    sorter.cleanupResources();
    if (ids != (long) n * (n - 1) / 2) throw new AssertionError("wrong output: records lost");
    return since(start);
  }

  /**
   * A file of the harness's, held off the heap: each record is the lengths of its key and value (4 bytes
   * each, little-endian), the key, and the value. A value starts with a stamp, whose high half is the
   * rank of a text key. A record with no value has its key for a stamp.
   */
  private record DataSet(long address, boolean text) implements Serializable {
    static final int FRAME = 8;

    static DataSet load(Path path, boolean text) throws IOException {
      long address = Platform.allocateMemory(Files.size(path));
      try (InputStream in = Files.newInputStream(path)) {
        byte[] buffer = new byte[1 << 16];
        long to = address;
        for (int read; (read = in.read(buffer)) > 0; to += read) {
          Platform.copyMemory(buffer, Platform.BYTE_ARRAY_OFFSET, null, to, read);
        }
      }
      return new DataSet(address, text);
    }

    /** Adds up the stamps of the first n records. */
    long stamps(int n) {
      long stamps = 0;
      long at = address;
      for (int i = 0; i < n; i++) {
        int keyLength = Platform.getInt(null, at);
        int valueLength = Platform.getInt(null, at + 4);
        stamps += word(null, at + FRAME + (valueLength == 0 ? 0 : keyLength));
        at += FRAME + keyLength + valueLength;
      }
      return stamps;
    }
  }

  /** Sorts n records of a data set. A record with a text key keeps its frame, which tells the comparator where the key ends. */
  private static double extsort(DataSet set, int n) throws Exception {
    boolean text = set.text();
    int skipped = text ? 0 : DataSet.FRAME;
    long start = System.nanoTime();
    UnsafeExternalSorter sorter = sorter(text);
    long at = set.address();
    for (int i = 0; i < n; i++) {
      int keyLength = Platform.getInt(null, at);
      int length = DataSet.FRAME + keyLength + Platform.getInt(null, at + 4);
      long prefix = word(null, at + DataSet.FRAME); // after a short key, this reads into its stamp
      if (keyLength < 8) prefix &= ~(-1L >>> 8 * keyLength);
      sorter.insertRecord(null, at + skipped, length - skipped, prefix, false);
      at += length;
    }
    long previous = 0;
    long stamps = 0;
    int count = 0;
    for (UnsafeSorterIterator it = sorter.getSortedIterator(); it.hasNext(); count++) {
      it.loadNext();
      Object base = it.getBaseObject();
      long offset = it.getBaseOffset();
      int stampAt = text ? DataSet.FRAME + Platform.getInt(base, offset) : it.getRecordLength() == 8 ? 0 : 8;
      long stamp = word(base, offset + stampAt);
      long position = text ? stamp >>> 32 : it.getKeyPrefix();
      check(Long.compareUnsigned(position, previous) >= 0, "out of order");
      previous = position;
      stamps += stamp;
    }
    sorter.cleanupResources();
    double seconds = since(start);
    check(count == n && stamps == set.stamps(n), "records lost");
    return seconds;
  }

  /** Reads a big-endian word on a little-endian machine. */
  private static long word(Object base, long offset) {
    return Long.reverseBytes(Platform.getLong(base, offset));
  }

  /** Orders framed records with equal prefixes by the rest of their keys, a word at a time. */
  private static final class KeyBytes extends RecordComparator {
    @Override
    public int compare(Object a, long aOffset, int aLength, Object b, long bOffset, int bLength) {
      int aKey = Platform.getInt(a, aOffset);
      int bKey = Platform.getInt(b, bOffset);
      int common = Math.min(aKey, bKey);
      for (int i = 8; i < common; i += 8) { // the last word may reach into the stamps
        long x = Platform.getLong(a, aOffset + DataSet.FRAME + i);
        long y = Platform.getLong(b, bOffset + DataSet.FRAME + i);
        if (x != y) {
          if (i + Long.numberOfTrailingZeros(x ^ y) / 8 >= common) break;
          return Long.compareUnsigned(Long.reverseBytes(x), Long.reverseBytes(y));
        }
      }
      return aKey - bKey;
    }
  }

  /** The prefix is the whole key, so equal prefixes are equal keys. */
  private static final class Tie extends RecordComparator {
    @Override
    public int compare(Object a, long aOffset, int aLength, Object b, long bOffset, int bLength) {
      return 0;
    }
  }

  /** Times one map stage: Spark picks the writer, and UnsafeRowSerializer frames the records. */
  private static double shuffle(JavaSparkContext spark, int n, int partitions) throws Exception {
    JavaPairRDD<Integer, UnsafeRow> rows =
        spark.parallelize(List.of(0), 1).flatMapToPair(unused -> rows(n, partitions));
    ShuffleDependency<Integer, UnsafeRow, UnsafeRow> dependency = new ShuffleDependency<>(
        rows.rdd(), new PartitionIdPassthrough(partitions), new UnsafeRowSerializer(1, null),
        Option.empty(), Option.empty(), false, new ShuffleWriteProcessor(),
        ClassTag.apply(Integer.class), ClassTag.apply(UnsafeRow.class), ClassTag.apply(UnsafeRow.class));
    long start = System.nanoTime();
    Await.result(spark.sc().submitMapStage(dependency), Duration.Inf());
    if (SYNC) syncMapOutput();
    double seconds = since(start);
    checkMapOutput(dependency.shuffleId(), n, partitions);
    SparkEnv.get().shuffleManager().unregisterShuffle(dependency.shuffleId());
    return seconds;
  }

  /** Puts the map output on the disk. The spills have been deleted by now. */
  private static void syncMapOutput() throws IOException {
    for (var file : CollectionConverters.asJava(SparkEnv.get().blockManager().diskBlockManager().getAllFiles())) {
      try (FileChannel channel = FileChannel.open(file.toPath())) {
        channel.force(true);
      }
    }
  }

  /** Reads the map output back: every record must be there, in its partition. */
  private static void checkMapOutput(int shuffle, int n, int partitions) throws IOException {
    SparkEnv env = SparkEnv.get();
    long map = -1;
    for (BlockId id : CollectionConverters.asJava(env.blockManager().diskBlockManager().getAllBlocks())) {
      if (id instanceof ShuffleDataBlockId data && data.shuffleId() == shuffle) map = data.mapId();
    }
    ByteBuffer frame = ByteBuffer.allocate(4 + RECORD_BYTES);
    long count = 0;
    long ids = 0;
    for (int partition = 0; partition < partitions; partition++) {
      ShuffleBlockId id = new ShuffleBlockId(shuffle, map, partition);
      var block = env.shuffleManager().shuffleBlockResolver().getBlockData(id, Option.empty());
      if (block.size() == 0) continue;
      try (InputStream in = new BufferedInputStream(
          env.serializerManager().wrapStream(id, block.createInputStream()), 1 << 16)) {
        for (; in.readNBytes(frame.array(), 0, frame.capacity()) == frame.capacity(); count++) {
          long key = frame.getLong(4);
          check(frame.getInt(0) == RECORD_BYTES && key == Keys.at(frame.getLong(12)), "damaged record");
          check(Long.remainderUnsigned(key, partitions) == partition, "wrong partition");
          ids += frame.getLong(12);
        }
      }
    }
    check(count == n && ids == (long) n * (n - 1) / 2, "records lost");
  }

  private static Iterator<Tuple2<Integer, UnsafeRow>> rows(int n, int partitions) {
    Keys keys = new Keys();
    ByteBuffer record = ByteBuffer.allocate(RECORD_BYTES);
    UnsafeRow row = new UnsafeRow(1);
    row.pointTo(record.array(), RECORD_BYTES);
    return new Iterator<>() {
      private int i;

      public boolean hasNext() {
        return i < n;
      }

      public Tuple2<Integer, UnsafeRow> next() {
        long key = keys.next();
        record.putLong(0, key).putLong(8, i++);
        return new Tuple2<>((int) Long.remainderUnsigned(key, partitions), row);
      }
    };
  }
}
