package tungsort.spark;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.serializer.KryoSerializer;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import tungsort.spark.App.Run;

/** Compares the plug-in with stock Spark, under each codec that the arguments name. */
public final class Checks {
  private static final String WROTE = "tungsort wrote map";
  private static final Map<String, String> CHECKSUM_FOR_CODEC =
      Map.of("none", "", "lz4", "ADLER32", "snappy", "CRC32", "zstd", "CRC32C");

  private final boolean local = App.isLocal();
  private final Map<Workload, Run> stock = new EnumMap<>(Workload.class);

  public static void main(String[] codecs) throws Exception {
    boolean full = codecs.length > 1;
    Checks checks = new Checks();
    checks.runStock();
    for (String codec : codecs) {
      checks.checkCodec(codec);
    }
    if (full) {
      checks.checkFallBack("spark.io.encryption.enabled", "true", "I/O encryption is on");
      checks.checkFallBack("spark.io.compression.codec", "lzf", "does not have the codec lzf");
    }
    if (checks.local) {
      FailureChecks.checkSettings();
    }
    checkDistributedSort(full);
    Expect.equal(0L, ProcessHandle.current().children().count(), "the number of children left");
  }

  /** The short checks do each thing in one JVM or on the cluster, and the full ones on both. */
  private static void checkDistributedSort(boolean full) throws Exception {
    boolean local = App.isLocal();
    if (local) {
      SortChecks.check(full);
    }
    if (full || !local) {
      OrderChecks.check(full ? 25 : 3);
    }
    if (full || local) {
      EncryptionChecks.check(false);
      EncryptionChecks.check(true);
    }
  }

  private void runStock() throws Exception {
    try (App app = App.stock(Map.of("spark.master", "local[2]"))) {
      for (Workload workload : Workload.values()) {
        stock.put(workload, workload.run(app));
      }
    }
  }

  private void checkCodec(String codec) throws Exception {
    String checksum = CHECKSUM_FOR_CODEC.get(codec);
    Map<String, String> settings = new HashMap<>();
    settings.put(Settings.MEMORY, local ? "8m" : "4m");
    settings.put("spark.cleaner.referenceTracking", "false"); // files stay until they are checked
    settings.put("spark.sql.shuffle.orderIndependentChecksum.enabled", String.valueOf(codec.equals("snappy")));
    if (codec.equals("none")) {
      settings.put("spark.shuffle.compress", "false");
      settings.put("spark.shuffle.checksum.enabled", "false");
    } else {
      settings.put("spark.io.compression.codec", codec);
      settings.put("spark.shuffle.checksum.algorithm", checksum);
    }
    try (App app = App.withPlugin(settings)) {
      Expect.equal(!local, SparkEnv.get().serializer() instanceof KryoSerializer, "whether the serializer is Kryo");
      for (Workload workload : Workload.WRITABLE) {
        checkWritten(workload, workload.run(app));
        Expect.passed(codec + ": " + workload);
      }
      if (local) {
        Expect.that(ProcessHandle.current().children().count() <= 2, "two slots share two children");
        FileChecks.check(app, checksum);
      }
      if (codec.equals("lz4")) {
        checkFallBack(app, Workload.JAVA_RDD, "JavaSerializer cannot relocate");
        checkFallBack(app, Workload.COMBINED_RDD, "combines on the map side");
        new FailureChecks(app, stock.get(Workload.KRYO_RDD).result()).check();
      }
    }
  }

  private void checkWritten(Workload workload, Run run) {
    Run want = stock.get(workload);
    Expect.equal(want.result(), run.result(), workload + "'s result");
    Expect.equal(want.maps().size(), run.maps().size(), "the number of map tasks");
    for (SparkListenerTaskEnd task : run.maps()) {
      ShuffleWriteMetrics wrote = task.taskMetrics().shuffleWriteMetrics();
      String line =
          ".*%s %d of shuffle \\d+: %d records, %d bytes, %s spills"
              .formatted(
                  WROTE,
                  task.taskInfo().taskId(),
                  wrote.recordsWritten(),
                  wrote.bytesWritten(),
                  task.taskMetrics().diskBytesSpilled() > 0 ? "[1-9]\\d*" : "0");
      Expect.that(run.log().stream().anyMatch(logged -> logged.matches(line)), "the log has " + line);
    }
    Expect.that(run.sumOfMaps(TaskMetrics::diskBytesSpilled) > 0, workload + " spills to disk");
    Expect.that(run.sumOfMaps(TaskMetrics::memoryBytesSpilled) > 0, workload + " spills from memory");
    Expect.equal(recordsWritten(want), recordsWritten(run), "records written");
    Expect.equal(dataSize(want), dataSize(run), "the exchanges' data size");
    long read = run.tasks().stream().mapToLong(task -> task.taskMetrics().shuffleReadMetrics().totalBytesRead()).sum();
    Expect.equal(read, run.sumOfMaps(task -> task.shuffleWriteMetrics().bytesWritten()), "bytes written");
  }

  private static long recordsWritten(Run run) {
    return run.sumOfMaps(task -> task.shuffleWriteMetrics().recordsWritten());
  }

  private static long dataSize(Run run) {
    return run.maps().stream()
        .flatMap(task -> CollectionConverters.asJava(task.taskInfo().accumulables()).stream())
        .filter(metric -> metric.name().equals(Option.apply("data size")))
        .mapToLong(metric -> (Long) metric.update().get())
        .sum();
  }

  private void checkFallBack(String setting, String value, String reason) throws Exception {
    try (App app = App.withPlugin(Map.of(setting, value))) {
      for (Workload workload : List.of(Workload.REPARTITION, Workload.KRYO_RDD)) {
        checkFallBack(app, workload, reason);
      }
    }
  }

  private void checkFallBack(App app, Workload workload, String reason) throws Exception {
    Run run = workload.run(app);
    Expect.equal(stock.get(workload).result(), run.result(), workload + "'s result");
    Expect.equal(1L, run.logged(reason), "the number of lines that say \"" + reason + "\"");
    Expect.equal(0L, run.logged(WROTE), "the number of outputs that tungsort wrote");
    Expect.passed("fall-back, " + reason + ": " + workload);
  }
}
