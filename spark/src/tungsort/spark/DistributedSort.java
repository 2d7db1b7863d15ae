package tungsort.spark;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.JavaSerializer;

/** The jar's main class, for spark-submit. It reads the command line, and runs a {@link SortJob}. */
public final class DistributedSort {
  private static final String USAGE =
      "usage: spark-submit [SPARK OPTIONS] tungsort-spark.jar [OPTIONS] INPUT... OUTPUT; see --help";
  private static final int STATUS_TROUBLE = 2;

  private DistributedSort() {}

  public static void main(String[] args) throws IOException {
    List<String> arguments = List.of(args);
    if (arguments.stream().takeWhile(word -> !word.equals("--")).anyMatch("--help"::equals)) {
      System.out.println(Protocol.resource("help"));
      return;
    }
    String problem = arguments.isEmpty() ? "name at least one input, and then the output directory" : run(arguments);
    if (!problem.isEmpty()) {
      System.err.println("tungsort: " + problem + "\n" + USAGE);
      System.exit(STATUS_TROUBLE);
    }
  }

  /** Sorts, unless something is wrong with the arguments, in which case it returns what. */
  private static String run(List<String> arguments) throws IOException {
    SparkConf conf = configure(SparkVersion.check(new SparkConf()));
    Optional<Plan> early = parseOnDriver(conf, arguments);
    if (early.isPresent() && !early.get().problem().isEmpty()) {
      return early.get().problem();
    }
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      Plan plan = early.orElseGet(() -> parseOnExecutor(spark, arguments));
      if (plan.problem().isEmpty()) {
        SortJob.run(spark, plan);
      }
      return plan.problem();
    }
  }

  /**
   * Adds the settings that a sort needs, over the cluster's own. The serializer carries only the plan,
   * the slices and the sample, since lines have a {@link BlockSerializer}. Those are Java records,
   * which Spark's Kryo cannot write.
   */
  static SparkConf configure(SparkConf conf) {
    return conf.setIfMissing("spark.app.name", "tungsort sort")
        .set("spark.shuffle.manager", TungsortShuffleManager.class.getName())
        .set("spark.serializer", JavaSerializer.class.getName());
  }

  /** Finds a mistake before the cluster is asked for anything, if the command runs on this machine. */
  private static Optional<Plan> parseOnDriver(SparkConf conf, List<String> arguments) {
    try {
      return Optional.of(Plan.parse(new Settings(conf), arguments));
    } catch (IOException onlyOnExecutors) {
      return Optional.empty(); // if they cannot run it either, they say why
    }
  }

  static Plan parseOnExecutor(JavaSparkContext spark, List<String> arguments) {
    return spark
        .parallelize(List.of(arguments), 1)
        .map(words -> Plan.parse(TungsortShuffleManager.current().settings(), words))
        .first();
  }
}
