package tungsort.spark;

import static org.apache.spark.sql.functions.col;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import scala.concurrent.Await;
import scala.concurrent.duration.Duration;

/**
 * Runs the map stage of a repartition for each partition count on standard input, and answers with
 * its milliseconds, those of garbage collection, and its bytes. The arguments are the rows, the
 * codec and, for the plug-in, a budget.
 */
public final class BenchStage {
  private static final int MAPS = 4;

  /** With the null bits, eleven longs make 96 bytes. Some are random, and most are small. */
  private static final String[] COLUMNS = {
    "xxhash64(id) AS key", "id", "1700000000000 + id * 37", "xxhash64(id, 1)", "xxhash64(id, 2) & 1048575",
    "xxhash64(id, 3) & 65535", "xxhash64(id, 4) & 255", "id % 1000", "id % 7", "id >> 10", "id >> 20"
  };

  public static void main(String[] args) throws Exception {
    long rows = Long.parseLong(args[0]);
    boolean plugin = args.length > 2;
    Map<String, String> settings = new HashMap<>();
    settings.put("spark.master", "local[2]");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.sql.warehouse.dir", App.WORK.resolve("warehouse").toString());
    settings.put("spark.sql.adaptive.enabled", "false");
    settings.put(args[1].equals("none") ? "spark.shuffle.compress" : "spark.io.compression.codec",
        args[1].equals("none") ? "false" : args[1]);
    if (plugin) {
      settings.put(Settings.BINARY, App.WORK.resolve("tungsort").toString());
      settings.put(Settings.MEMORY, args[2]);
    }
    try (App app = plugin ? App.withPlugin(settings) : App.stock(settings)) {
      for (Scanner commands = new Scanner(System.in); commands.hasNextInt(); ) {
        App.Run run = mapStage(app, rows, commands.nextInt());
        Expect.equal(rows, run.sumOfMaps(task -> task.shuffleWriteMetrics().recordsWritten()), "records written");
        Expect.equal(plugin ? MAPS : 0L, run.logged("tungsort wrote map"), "outputs that tungsort wrote");
        System.out.println(run.result() + " " + run.sumOfMaps(task -> task.shuffleWriteMetrics().bytesWritten()));
      }
    }
  }

  private static App.Run mapStage(App app, long rows, int partitions) throws Exception {
    ShuffleExchangeExec exchange =
        (ShuffleExchangeExec)
            app.sql.range(0, rows, 1, MAPS).selectExpr(COLUMNS).repartition(partitions, col("key"))
                .queryExecution().executedPlan();
    ShuffleDependency<?, ?, ?> shuffle = exchange.shuffleDependency();
    App.Run run =
        app.run(() -> {
          long gcStart = gcMillis();
          long start = System.nanoTime();
          Await.result(app.spark.sc().submitMapStage(shuffle), Duration.Inf());
          return (System.nanoTime() - start) / 1_000_000 + " " + (gcMillis() - gcStart);
        });
    SparkEnv.get().shuffleManager().unregisterShuffle(shuffle.shuffleId());
    return run;
  }

  /** The executor is this JVM. */
  private static long gcMillis() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionTime)
        .sum();
  }
}
