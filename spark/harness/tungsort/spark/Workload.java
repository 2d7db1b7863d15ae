package tungsort.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.sum;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Tuple2;

/** Jobs that shuffle. Each returns its number of records and a hash of them. */
enum Workload {
  REPARTITION(app -> digest(rows(app).repartition(7).selectExpr("*", "spark_partition_id()"))),
  GROUP_BY(app -> digest(rows(app).groupBy("key", "text").agg(count("id"), sum("id")))),
  ADAPTIVE_JOIN(app -> join(app, true)),
  STATIC_JOIN(app -> join(app, false)),
  KRYO_RDD(app -> digest(underKryo(pairs(app), new HashPartitioner(300)))),

  JAVA_RDD(app -> digest(shuffle(pairs(app), new HashPartitioner(3), new JavaSerializer(app.spark.getConf())))),
  COMBINED_RDD(app -> digest(pairs(app).reduceByKey((a, b) -> Arrays.compare(a, b) < 0 ? a : b, 3)));

  /** The workloads that tungsort can write. Their map tasks make more than 4 MiB. */
  static final List<Workload> WRITABLE = List.of(REPARTITION, GROUP_BY, ADAPTIVE_JOIN, STATIC_JOIN, KRYO_RDD);

  static final int PAIRS_PER_MAP = 20_000;

  private final Function<App, String> job;

  Workload(Function<App, String> job) {
    this.job = job;
  }

  App.Run run(App app) throws Exception {
    return app.run(() -> job.apply(app));
  }

  /** Returns rows of many sizes, so that batches end everywhere in them; a few outgrow a batch. */
  private static Dataset<Row> rows(App app) {
    return app.sql
        .range(0, 30_000, 1, 2)
        .selectExpr(
            "id",
            "id % 12000 AS key",
            "nullif(repeat(hex(xxhash64(id % 12000)), if(id % 9001 = 1, 20000, cast(id % 60 AS int))), '') AS text");
  }

  private static String join(App app, boolean adaptive) {
    app.sql.conf().set("spark.sql.adaptive.enabled", adaptive);
    Dataset<Row> right = app.sql.range(0, 9000, 1, 2).select(col("id").multiply(2).as("key"), col("id").as("half"));
    Dataset<Row> joined = rows(app).join(right, "key");
    String plan = joined.queryExecution().executedPlan().toString();
    Expect.that(plan.contains("SortMergeJoin") && plan.contains("AdaptiveSparkPlan") == adaptive, "the plan fits: " + plan);
    String digest = digest(joined);
    app.sql.conf().unset("spark.sql.adaptive.enabled");
    return digest;
  }

  /** Returns four maps: the second has a record of 5 MiB, and the last has no records. */
  static JavaPairRDD<Integer, byte[]> pairs(App app) {
    return app.spark.parallelize(List.of(0, 1, 2, 3), 4).flatMapToPair(Workload::pairsOf);
  }

  private static Iterator<Tuple2<Integer, byte[]>> pairsOf(int map) {
    Random random = new Random(map);
    return IntStream.range(0, map == 3 ? 0 : PAIRS_PER_MAP)
        .mapToObj(i -> {
          byte[] value = new byte[map == 1 && i == 77 ? 5 << 20 : random.nextInt(500)];
          random.nextBytes(value);
          return new Tuple2<>(map * PAIRS_PER_MAP + i / 2, value);
        })
        .iterator();
  }

  static JavaPairRDD<Integer, byte[]> underKryo(JavaPairRDD<Integer, byte[]> pairs, Partitioner partitioner) {
    return shuffle(pairs, partitioner, new KryoSerializer(pairs.context().getConf()));
  }

  private static JavaPairRDD<Integer, byte[]> shuffle(
      JavaPairRDD<Integer, byte[]> pairs, Partitioner partitioner, Serializer serializer) {
    ShuffledRDD<Integer, byte[], byte[]> shuffled =
        new ShuffledRDD<>(pairs.rdd(), partitioner, pairs.kClassTag(), pairs.vClassTag(), pairs.vClassTag());
    return JavaPairRDD.fromRDD(shuffled.setSerializer(serializer), pairs.kClassTag(), pairs.vClassTag());
  }

  static String digest(JavaPairRDD<Integer, byte[]> pairs) {
    return pairs
        .coalesce(2)
        .map(pair -> new Tuple2<>(1L, (2L * pair._1() + 1) * Arrays.hashCode(pair._2())))
        .reduce(Workload::add)
        .toString();
  }

  private static String digest(Dataset<Row> rows) {
    return rows.selectExpr("xxhash64(*)")
        .queryExecution()
        .toRdd()
        .toJavaRDD()
        .map(row -> new Tuple2<>(1L, row.getLong(0)))
        .reduce(Workload::add)
        .toString();
  }

  private static Tuple2<Long, Long> add(Tuple2<Long, Long> a, Tuple2<Long, Long> b) {
    return new Tuple2<>(a._1() + b._1(), a._2() + b._2());
  }
}
