package tungsort.spark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;
import scala.reflect.ClassTag;

/**
 * A job for spark-submit that sorts the lines of files by their bytes. It samples them, shuffles
 * them into ranges through the plug-in, and sorts each range with {@code tungsort sort}.
 */
public final class DistributedSort {
  private static final String USAGE =
      "usage: spark-submit [OPTIONS] tungsort-spark.jar [--partitions N] INPUT... OUTPUT";

  private static final long MAP_BYTES = 1L << 30;
  private static final long PARTITION_BYTES = 2L << 30;
  private static final int MAX_PARTITIONS = 100_000; // the parts' five-digit names sort in order
  private static final int SAMPLES_PER_PARTITION = 100;
  private static final int MAX_SAMPLES = 2_000_000;
  private static final int MAX_SAMPLE_BYTES = 256;
  private static final int SAMPLE_BUFFER = 4 << 10;
  private static final int READ_BUFFER = 256 << 10;

  private DistributedSort() {}

  /** The command line. With partitions 0, the input's size decides. */
  record Arguments(List<String> inputs, String output, int partitions) {
    static Arguments parse(String... args) {
      List<String> paths = new ArrayList<>();
      int partitions = 0;
      for (Iterator<String> words = List.of(args).iterator(); words.hasNext(); ) {
        String word = words.next();
        if (word.equals("--partitions")) {
          partitions = parsePartitions(words.hasNext() ? words.next() : "");
        } else if (word.startsWith("-")) {
          throw new IllegalArgumentException("unknown option " + word);
        } else {
          paths.add(word);
        }
      }
      if (paths.size() < 2) {
        throw new IllegalArgumentException("name at least one input, and then the output directory");
      }
      return new Arguments(paths.subList(0, paths.size() - 1), paths.get(paths.size() - 1), partitions);
    }

    private static int parsePartitions(String word) {
      int n = word.matches("[0-9]{1,9}") ? Integer.parseInt(word) : 0;
      if (n < 1 || n > MAX_PARTITIONS) {
        throw new IllegalArgumentException(
            "--partitions is \"" + word + "\"; it must be from 1 to " + MAX_PARTITIONS);
      }
      return n;
    }
  }

  public static void main(String[] args) throws IOException {
    Arguments arguments;
    try {
      arguments = Arguments.parse(args);
    } catch (IllegalArgumentException e) {
      System.err.println("tungsort: " + e.getMessage() + "\n" + USAGE);
      System.exit(2);
      return;
    }
    SparkConf conf =
        new SparkConf()
            .setIfMissing("spark.app.name", "tungsort sort")
            .set("spark.shuffle.manager", TungsortShuffleManager.class.getName());
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      run(spark, arguments);
    }
  }

  static void run(JavaSparkContext spark, Arguments arguments) throws IOException {
    Path output = new Path(arguments.output());
    if (output.getFileSystem(spark.hadoopConfiguration()).exists(output)) {
      throw new FileAlreadyExistsException("the output " + output + " already exists");
    }
    List<Slice> files = Slice.ofFiles(arguments.inputs(), spark.hadoopConfiguration());
    long bytes = files.stream().mapToLong(Slice::size).sum();
    int cores = spark.defaultParallelism();
    int partitions =
        arguments.partitions() > 0
            ? arguments.partitions()
            : (int) Math.min(MAX_PARTITIONS, Math.max(cores, bytes / PARTITION_BYTES + 1));

    List<List<Slice>> groups = Slice.group(files, Math.min(MAP_BYTES, bytes / cores + 1));
    JavaRDD<List<Slice>> maps = spark.parallelize(groups, Math.max(1, groups.size()));
    Broadcast<SerializableConfiguration> hadoop =
        spark.broadcast(new SerializableConfiguration(spark.hadoopConfiguration()));

    long stride = bytes / Math.min(MAX_SAMPLES, partitions * SAMPLES_PER_PARTITION) + 1;
    List<byte[]> sample = maps.flatMap(slices -> sample(slices, stride, hadoop.value().value()).iterator()).collect();

    JavaRDD<byte[]> lines = maps.flatMap(slices -> read(slices, hadoop.value().value()));
    shuffle(lines, new LinePartitioner(partitions, sample), spark.getConf())
        .mapPartitions(SortedChunks::new)
        .mapToPair(DistributedSort::asKey)
        .saveAsNewAPIHadoopFile(arguments.output(), byte[].class, Void.class, ChunkOutputFormat.class);
  }

  /**
   * Returns the starts of lines at random places, a stride apart on average. It reads a few KiB for
   * each, and not the whole input.
   */
  private static List<byte[]> sample(List<Slice> slices, long stride, Configuration hadoop) throws IOException {
    SplittableRandom random = new SplittableRandom(TaskContext.getPartitionId());
    List<byte[]> sample = new ArrayList<>();
    try (LineReader reader = new LineReader(List.of(), hadoop, SAMPLE_BUFFER)) {
      long gap = random.nextLong(stride);
      for (Slice slice : slices) {
        long at = slice.start() + gap;
        for (; at < slice.end(); at += 1 + random.nextLong(2 * stride - 1)) {
          reader.enter(new Slice(slice.file(), at, slice.end()));
          if (reader.hasNext()) {
            byte[] line = reader.next();
            sample.add(Arrays.copyOf(line, Math.min(line.length, MAX_SAMPLE_BYTES)));
          }
        }
        gap = at - slice.end();
      }
    }
    return sample;
  }

  private static Iterator<byte[]> read(List<Slice> slices, Configuration hadoop) {
    TaskContext task = TaskContext.get();
    LineReader reader = new LineReader(slices, hadoop, READ_BUFFER);
    task.addTaskCompletionListener((TaskCompletionListener) done -> reader.close());
    return reader;
  }

  /** Shuffles under Kryo whatever the application's serializer, since Kryo can relocate records. */
  private static JavaRDD<byte[]> shuffle(JavaRDD<byte[]> lines, LinePartitioner ranges, SparkConf conf) {
    ClassTag<byte[]> bytes = ClassTag.apply(byte[].class);
    ClassTag<Void> none = ClassTag.apply(Void.class);
    ShuffledRDD<byte[], Void, Void> shuffled =
        new ShuffledRDD<>(lines.mapToPair(DistributedSort::asKey).rdd(), ranges, bytes, none, none);
    shuffled.setSerializer(new KryoSerializer(conf.set("spark.kryo.referenceTracking", "false")));
    return JavaPairRDD.fromRDD(shuffled, bytes, none).keys();
  }

  private static Tuple2<byte[], Void> asKey(byte[] bytes) {
    return new Tuple2<>(bytes, null);
  }
}
