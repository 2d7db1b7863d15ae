package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.Success$;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** A Spark application that reports what its tasks did. One can be open at a time. */
final class App implements AutoCloseable {
  static final Path WORK = Path.of(System.getProperty("harness.work"));
  private static final Path LOG = Path.of(System.getProperty("harness.log"));

  final SparkSession sql;
  final JavaSparkContext spark;
  private final List<SparkListenerTaskEnd> tasks = new CopyOnWriteArrayList<>();

  /** Some work's result, its tasks, and the lines that the driver and executors logged meanwhile. */
  record Run(String result, List<SparkListenerTaskEnd> tasks, List<String> log) {
    /** Returns the map tasks that succeeded. */
    List<SparkListenerTaskEnd> maps() {
      return tasks.stream()
          .filter(task -> task.taskType().equals("ShuffleMapTask") && task.reason() == Success$.MODULE$)
          .toList();
    }

    long sumOfMaps(ToLongFunction<TaskMetrics> metric) {
      return maps().stream().map(SparkListenerTaskEnd::taskMetrics).mapToLong(metric).sum();
    }

    long logged(String text) {
      return log.stream().filter(line -> line.contains(text)).count();
    }

    boolean taskEndedWith(String text) {
      return tasks.stream().anyMatch(task -> task.reason().toString().contains(text));
    }
  }

  static boolean isLocal() {
    return new SparkConf().get("spark.master").startsWith("local");
  }

  static App stock(Map<String, String> settings) {
    return new App(new SparkConf(), settings);
  }

  static App withPlugin(Map<String, String> settings) {
    return new App(new SparkConf().set("spark.shuffle.manager", "tungsort.spark.TungsortShuffleManager"), settings);
  }

  static App forSorts(Map<String, String> settings) {
    return new App(DistributedSort.configure(new SparkConf()), settings);
  }

  private App(SparkConf conf, Map<String, String> settings) {
    conf.set("spark.sql.shuffle.partitions", "5").set("spark.sql.autoBroadcastJoinThreshold", "-1");
    settings.forEach(conf::set);
    sql = SparkSession.builder().config(conf).getOrCreate();
    spark = new JavaSparkContext(sql.sparkContext());
    spark.sc().addSparkListener(new SparkListener() {
      @Override
      public void onTaskEnd(SparkListenerTaskEnd task) {
        tasks.add(task);
      }
    });
  }

  Run run(Callable<String> work) throws Exception {
    spark.sc().listenerBus().waitUntilEmpty();
    tasks.clear();
    int logged = readLog().size();
    String result = work.call();
    spark.sc().listenerBus().waitUntilEmpty();
    List<String> log = readLog();
    return new Run(result, List.copyOf(tasks), log.subList(logged, log.size()));
  }

  private static List<String> readLog() throws IOException {
    return Files.readAllLines(LOG, ISO_8859_1);
  }

  @Override
  public void close() {
    sql.stop();
  }
}
