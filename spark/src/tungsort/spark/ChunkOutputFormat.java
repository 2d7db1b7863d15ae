package tungsort.spark;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** Writes each key's bytes and nothing else. It is public only so that Spark can create one. */
public final class ChunkOutputFormat extends FileOutputFormat<byte[], Void> {
  @Override
  public RecordWriter<byte[], Void> getRecordWriter(TaskAttemptContext attempt) throws IOException {
    Path file = getDefaultWorkFile(attempt, "");
    OutputStream out = file.getFileSystem(attempt.getConfiguration()).create(file, false);
    return new RecordWriter<>() {
      @Override
      public void write(byte[] chunk, Void none) throws IOException {
        out.write(chunk);
      }

      @Override
      public void close(TaskAttemptContext done) throws IOException {
        out.close();
      }
    };
  }
}
