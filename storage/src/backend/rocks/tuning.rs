//! How RocksDB is set up: small, quiet when idle, and strict about its log.

use rocksdb::{BlockBasedOptions, Cache, DBCompressionType, DBRecoveryMode, LogLevel, Options};

pub fn options(mode: DBRecoveryMode) -> Result<Options, rocksdb::Error> {
    // Preallocation makes an empty store take megabytes. The option has no setter.
    let mut options = Options::default().get_options_from_string("allow_fallocate=false")?;
    options.create_if_missing(true);
    options.set_wal_recovery_mode(mode);
    // The one codec that every supported build of RocksDB has.
    options.set_compression_type(DBCompressionType::Lz4);

    options.set_write_buffer_size(4 << 20);
    options.set_arena_block_size(64 << 10);
    options.set_max_write_buffer_number(3);
    // The default of a MiB is mapped anew for each table, and has the kernel find and clear pages in runs as long.
    options.set_writable_file_max_buffer_size(64 << 10);
    options.set_target_file_size_base(16 << 20);
    options.set_max_bytes_for_level_base(32 << 20);
    // A merge of new tables rewrites the whole level below them, so it waits for many.
    options.set_level_zero_file_num_compaction_trigger(12);
    options.set_level_zero_slowdown_writes_trigger(40);
    // One merge must fit into the reserve.
    options.set_max_compaction_bytes(64 << 20);
    // With no room to merge tables, writes must go on until they fail. At this limit they would hang.
    options.set_level_zero_stop_writes_trigger(1 << 20);
    options.set_max_manifest_file_size(4 << 20);
    options.set_max_open_files(256);
    options.set_table_cache_num_shard_bits(2);
    options.set_max_file_opening_threads(1);
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&Cache::new_lru_cache(4 << 20));
    table.set_block_size(16 << 10);
    options.set_block_based_table_factory(&table);
    // A seek would read a block of every new table, and with it a large value that only lies nearby. So such a value
    // starts a block, and the index has each block's first key. These options have no setters.
    let mut options = options.get_options_from_string(
        "block_based_table_factory={index_type=kBinarySearchWithFirstKey;block_size_deviation=99}",
    )?;

    // An idle store writes nothing.
    options.set_stats_dump_period_sec(0);
    options.set_stats_persist_period_sec(0);
    options.set_log_level(LogLevel::Warn);
    options.set_max_log_file_size(1 << 20);
    options.set_keep_log_file_num(2);
    Ok(options)
}
