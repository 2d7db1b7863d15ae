package tungsort.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.Checksum;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.shuffle.ExternalShuffleBlockResolver;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.storage.DiskBlockManager;

/** Checks of what lies in Spark's local directories. */
final class FileChecks {
  private FileChecks() {}

  /**
   * Reads every block of a local application as the external shuffle service does, and verifies its
   * checksum. Then it has the shuffles removed.
   */
  static void check(App app, String algorithm) throws IOException {
    DiskBlockManager disk = SparkEnv.get().blockManager().diskBlockManager();
    ExternalShuffleBlockResolver service =
        new ExternalShuffleBlockResolver(new TransportConf("shuffle", MapConfigProvider.EMPTY), null);
    String manager = app.spark.getConf().get("spark.shuffle.manager");
    service.registerExecutor("app", "0", new ExecutorShuffleInfo(disk.localDirsString(), disk.subDirsPerLocalDir(), manager));

    List<String> outputs =
        blockFiles().stream().filter(name -> name.endsWith(".index")).map(name -> name.replace(".index", "")).toList();
    Expect.that(!outputs.isEmpty(), "there are map outputs");
    Expect.equal(outputs.size() * (algorithm.isEmpty() ? 2 : 3), blockFiles().size(), "the number of files");
    for (String output : algorithm.isEmpty() ? List.<String>of() : outputs) {
      String[] ids = output.split("_");
      Path file = disk.getFile(output + ".checksum." + algorithm).toPath();
      LongBuffer stored = ByteBuffer.wrap(Files.readAllBytes(file)).asLongBuffer();
      for (int i = 0; i < stored.limit(); i++) {
        Checksum sum = ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm);
        sum.update(service.getBlockData("app", "0", Integer.parseInt(ids[1]), Long.parseLong(ids[2]), i).nioByteBuffer());
        Expect.equal(sum.getValue(), stored.get(i), "checksum " + i + " of " + output);
      }
    }
    for (String output : outputs) {
      SparkEnv.get().shuffleManager().unregisterShuffle(Integer.parseInt(output.split("_")[1]));
    }
    Expect.equal(List.of(), blockFiles(), "what removed shuffles leave");
    Expect.passed("files, checksums and removal");
  }

  /** Returns the names of the files in every executor's block directories, where scratch goes too. */
  static List<String> blockFiles() throws IOException {
    try (Stream<Path> paths = Files.walk(App.WORK.resolve("local"))) {
      return paths
          .filter(path -> path.toString().contains("/blockmgr-") && Files.isRegularFile(path))
          .map(path -> path.getFileName().toString())
          .toList();
    }
  }
}
