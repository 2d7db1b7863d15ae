package tungsort.spark;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.BZip2Codec;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.io.compress.DecompressorStream;
import org.apache.hadoop.io.compress.Lz4Codec;
import org.apache.hadoop.io.compress.SnappyCodec;
import org.apache.hadoop.io.compress.ZStandardCodec;
import org.apache.hadoop.io.compress.zlib.BuiltInZlibInflater;
import org.apache.spark.SparkEnv;
import org.apache.spark.io.HadoopCodecStreams;
import org.apache.spark.io.ZStdCompressionCodec;

/**
 * Compressed files, in the formats of Hadoop's codecs. Hadoop's zstd needs a native library that Spark
 * does not ship, so zstd is written by Spark's codec, which has the same format.
 */
final class Codecs {
  static final String NONE = "none";
  private static final String ZSTD = "zstd";
  private static final int BUFFER = 64 << 10;

  private Codecs() {}

  static boolean isCompressed(Path file, Configuration conf) {
    return HadoopCodecStreams.getDecompressionCodec(conf, file).isDefined();
  }

  /**
   * Returns the text of a compressed file, given its bytes. Reading fails unless the file is whole
   * by its format's rules. Of Hadoop's readers only gzip's is that strict: bzip2's, for one, skips
   * to the next block that it can find.
   */
  static InputStream decompress(Path file, InputStream in, Configuration conf) throws IOException {
    CompressionCodec codec = HadoopCodecStreams.getDecompressionCodec(conf, file).get();
    if (codec instanceof ZStandardCodec) {
      return new ZstdFrames(in);
    } else if (codec instanceof BZip2Codec) {
      return new BZip2CompressorInputStream(new BufferedInputStream(in, BUFFER), /* decompressConcatenated= */ true);
    } else if (codec instanceof Lz4Codec) {
      return HadoopBlocks.lz4(in, conf);
    } else if (codec instanceof SnappyCodec) {
      return HadoopBlocks.snappy(in, conf);
    } else if (codec.getDefaultExtension().equals(".deflate")) { // by class, gzip would match too
      return inflate(in);
    }
    return codec.createInputStream(in);
  }

  /** Returns the extension of files that a codec has compressed. */
  static String extension(String name, Configuration conf) {
    return switch (name) {
      case NONE -> "";
      case ZSTD -> new ZStandardCodec().getDefaultExtension();
      default -> new CompressionCodecFactory(conf).getCodecByName(name).getDefaultExtension();
    };
  }

  static OutputStream compress(String name, OutputStream out, Configuration conf) throws IOException {
    return switch (name) {
      case NONE -> out;
      case ZSTD -> new ZStdCompressionCodec(SparkEnv.get().conf()).compressedOutputStream(out);
      default -> new CompressionCodecFactory(conf).getCodecByName(name).createOutputStream(out);
    };
  }

  /** Reads zlib streams. Left alone, Hadoop takes one that asks for a dictionary for the end of the file. */
  private static InputStream inflate(InputStream in) throws IOException {
    BuiltInZlibInflater inflater =
        new BuiltInZlibInflater() {
          @Override
          public synchronized int decompress(byte[] bytes, int offset, int length) throws IOException {
            int n = super.decompress(bytes, offset, length);
            if (needsDictionary()) {
              throw new IOException("it is damaged, in another format, or needs a preset dictionary");
            }
            return n;
          }
        };
    return new DecompressorStream(in, inflater, BUFFER) {
      @Override
      public void close() throws IOException {
        inflater.end();
        super.close();
      }
    };
  }
}
