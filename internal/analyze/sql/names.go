package sql

import (
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// commonFunctions compute a value from their arguments in each dialect that has them. They are
// accepted in all three, so that a query in the wrong dialect gets the database's own error.
const commonFunctions = `
	avg count max min sum total group_concat string_agg median mode percentile percentile_cont percentile_disc
	stddev stddev_pop stddev_samp stdev variance var_pop var_samp any_value bit_and bit_or bit_xor grouping
	row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value
	coalesce nullif ifnull isnull nvl if iif greatest least
	abs acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh cot degrees exp floor ln log log10 log2 mod pi
	pow power radians rand random round sign sin sinh sqrt tan tanh trunc truncate
	ascii bit_length char char_length character_length chr concat concat_ws format hex unhex instr lcase left len length
	lower lpad ltrim mid octet_length position repeat replace reverse right rpad rtrim soundex split_part substr substring
	trim ucase upper md5 sha1 sha256 sha512 uuid
	regexp_count regexp_instr regexp_like regexp_replace regexp_substr
	date time datetime timestamp year quarter month week day hour minute second now extract date_add date_sub date_diff
	datediff date_format date_part date_trunc timediff to_char to_date to_timestamp strftime
	current_date current_time current_timestamp localtime localtimestamp current_user session_user system_user version
	json_array json_array_length json_extract json_insert json_object json_pretty json_quote json_remove json_replace
	json_set json_type json_valid json_value json_arrayagg json_objectagg json_query json_exists
`

var sqliteFunctions = wordlist.Set(commonFunctions + `
	changes total_changes last_insert_rowid glob like regexp match likelihood likely unlikely printf quote randomblob
	zeroblob typeof unicode unistr unistr_quote julianday unixepoch subtype
	sqlite_version sqlite_source_id sqlite_compileoption_get sqlite_compileoption_used sqlite_offset
	json json_array_insert json_error_position json_patch json_group_array json_group_object
	jsonb jsonb_array jsonb_array_insert jsonb_extract jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace
	jsonb_set jsonb_group_array jsonb_group_object
	bm25 highlight snippet offsets matchinfo`)

var sqliteAggregates = wordlist.Set(`avg count max min sum total group_concat string_agg median mode percentile percentile_cont
	percentile_disc stddev stddev_pop stddev_samp stdev variance var_pop var_samp any_value
	json_group_array json_group_object jsonb_group_array jsonb_group_object`)

// sqliteRowFunctions make rows from their arguments alone.
var sqliteRowFunctions = wordlist.Set(`json_each json_tree jsonb_each jsonb_tree generate_series`)

// sqliteHostTables are the virtual tables of SQLite and its shell that reach files or raw pages, or compile SQL text.
var sqliteHostTables = wordlist.Set(`fsdir zipfile sqlite_dbpage sqlite_dbdata sqlite_dbptr sqlite_stmt bytecode tables_used`)

// sqliteActions are the other PRAGMAs, which aren't reads as pragma_NAME tables either.
var sqliteActions = wordlist.Set(`case_sensitive_like count_changes data_store_directory default_cache_size empty_result_callbacks
	full_column_names incremental_vacuum optimize short_column_names shrink_memory temp_store_directory wal_checkpoint`)

// The PRAGMAs that read: about a table, about anything else, and settings, which an argument would change.
var (
	sqliteTableReports = wordlist.Set(`table_info table_xinfo table_list index_list foreign_key_list foreign_key_check`)
	sqliteReports      = wordlist.Set(`index_info index_xinfo integrity_check quick_check collation_list compile_options
		database_list function_list module_list pragma_list`)
	sqliteSettings = wordlist.Set(`analysis_limit application_id auto_vacuum automatic_index busy_timeout cache_size cache_spill
		cell_size_check checkpoint_fullfsync data_version defer_foreign_keys encoding foreign_keys freelist_count fullfsync
		hard_heap_limit ignore_check_constraints journal_mode journal_size_limit legacy_alter_table locking_mode
		max_page_count mmap_size page_count page_size query_only read_uncommitted recursive_triggers
		reverse_unordered_selects schema_version secure_delete soft_heap_limit synchronous temp_store threads
		trusted_schema user_version wal_autocheckpoint writable_schema`)
)

// spatialFunctions are shared by MySQL and PostGIS.
const spatialFunctions = `
	st_area st_asbinary st_asgeojson st_astext st_aswkb st_aswkt st_azimuth st_boundary st_buffer st_centroid st_closestpoint
	st_collect st_contains st_convexhull st_coveredby st_covers st_crosses st_difference st_dimension st_disjoint st_distance
	st_distance_sphere st_distancesphere st_dump st_dwithin st_endpoint st_envelope st_equals st_expand st_extent
	st_exteriorring st_geogfromtext st_geohash st_geometryfromtext st_geometryn st_geometrytype st_geomfromgeojson
	st_geomfromtext st_geomfromwkb st_intersection st_intersects st_isclosed st_isempty st_issimple st_isvalid st_latitude
	st_length st_linefromtext st_longitude st_makeenvelope st_makeline st_makepoint st_makevalid st_npoints st_numgeometries
	st_numpoints st_overlaps st_perimeter st_point st_pointfromtext st_pointn st_polygonfromtext st_setsrid st_simplify
	st_srid st_startpoint st_symdifference st_touches st_transform st_union st_within st_x st_xmax st_xmin st_y st_ymax st_ymin
`

var mysqlFunctions = wordlist.Set(commonFunctions + spatialFunctions + `
	adddate addtime convert_tz curdate curtime dayname dayofmonth dayofweek dayofyear from_days from_unixtime get_format
	last_day makedate maketime microsecond monthname period_add period_diff sec_to_time str_to_date subdate subtime sysdate
	time_format time_to_sec timestampadd timestampdiff to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp
	weekday weekofyear yearweek add_months
	bin bit_count char_func conv convert crc32 elt export_set field find_in_set from_base64 insert insert_func interval
	locate make_set oct ord quote space strcmp substring_index to_base64 weight_string natural_sort_key std
	charset coercibility collation connection_id current_role database schema user found_rows row_count last_insert_id
	format_bytes format_pico_time name_const icu_version extractvalue updatexml
	aes_decrypt aes_encrypt compress uncompress uncompressed_length random_bytes sha sha2
	inet_aton inet_ntoa inet6_aton inet6_ntoa is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_uuid bin_to_uuid uuid_to_bin uuid_short
	json_array_append json_array_insert json_contains json_contains_path json_depth json_keys json_length json_memberof
	json_merge json_merge_patch json_merge_preserve json_overlaps json_schema_valid json_schema_validation_report json_search
	json_storage_free json_storage_size json_unquote
	point linestring polygon multipoint multilinestring multipolygon geometrycollection
	mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequals mbrintersects mbroverlaps mbrtouches mbrwithin
	string_to_vector vector_to_string vector_dim distance
	gtid_subset gtid_subtract ps_current_thread_id ps_thread_id statement_digest statement_digest_text
	st_buffer_strategy st_frechetdistance st_geomcollfromtext st_geomcollfromwkb st_hausdorffdistance st_interiorringn
	st_latfromgeohash st_linefromwkb st_lineinterpolatepoint st_lineinterpolatepoints st_longfromgeohash st_mlinefromtext
	st_mlinefromwkb st_mpointfromtext st_mpointfromwkb st_mpolyfromtext st_mpolyfromwkb st_numinteriorrings st_pointatdistance
	st_pointfromgeohash st_pointfromwkb st_polyfromtext st_polyfromwkb st_swapxy st_validate`)

var postgresFunctions = wordlist.Set(commonFunctions + `
	array_agg bool_and bool_or every corr covar_pop covar_samp range_agg range_intersect_agg xmlagg
	regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
	acosd asind atand atan2d cosd cotd sind tand cbrt div erf erfc factorial gamma lgamma gcd lcm min_scale scale trim_scale
	random_normal width_bucket num_nonnulls num_nulls
	btrim casefold initcap normalize is_normalized overlay parse_ident quote_ident quote_literal quote_nullable starts_with
	strpos translate to_ascii to_bin to_hex to_oct to_number unistr like_escape similar_to_escape string_to_array string_to_table
	regexp_match regexp_matches regexp_split_to_array regexp_split_to_table
	bit_count get_bit get_byte set_bit set_byte convert convert_from convert_to decode encode sha224 sha384 crc32 crc32c
	hashtext hashtextextended gen_random_uuid uuidv4 uuidv7 uuid_extract_timestamp uuid_extract_version
	age clock_timestamp date_bin date_subtract isfinite justify_days justify_hours justify_interval make_date make_interval
	make_time make_timestamp make_timestamptz overlaps statement_timestamp timeofday timezone transaction_timestamp
	bool bpchar float4 float8 int2 int4 int8 interval money name numeric oid text timestamptz timetz varchar
	array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
	array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort array_to_string array_upper
	cardinality trim_array unnest generate_series generate_subscripts enum_first enum_last enum_range
	daterange int4range int8range numrange tsrange tstzrange datemultirange int4multirange int8multirange nummultirange
	tsmultirange tstzmultirange multirange isempty lower_inc lower_inf upper_inc upper_inf range_merge
	to_json to_jsonb array_to_json row_to_json
	json_agg json_agg_strict json_array_elements json_array_elements_text json_build_array json_build_object json_each
	json_each_text json_extract_path json_extract_path_text json_object_agg json_object_agg_strict json_object_agg_unique
	json_object_keys json_populate_record json_populate_recordset json_strip_nulls json_to_record json_to_recordset
	json_to_tsvector json_typeof
	jsonb_agg jsonb_agg_strict jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array
	jsonb_build_object jsonb_concat jsonb_contained jsonb_contains jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all
	jsonb_exists_any jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg
	jsonb_object_agg_strict jsonb_object_agg_unique jsonb_object_keys jsonb_path_exists jsonb_path_exists_tz jsonb_path_match
	jsonb_path_match_tz jsonb_path_query jsonb_path_query_tz jsonb_path_query_array jsonb_path_query_array_tz
	jsonb_path_query_first jsonb_path_query_first_tz jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set
	jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_to_tsvector jsonb_typeof
	xpath xpath_exists xmlexists xmlcomment xmltext xml_is_well_formed xml_is_well_formed_content xml_is_well_formed_document
	to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery array_to_tsvector tsvector_to_array numnode
	querytree setweight strip ts_delete ts_filter ts_headline ts_lexize ts_rank ts_rank_cd tsquery_phrase
	abbrev broadcast family host hostmask inet_merge inet_same_family masklen netmask network set_masklen
	area bound_box box center circle diagonal diameter height isclosed isopen line lseg npoints path pclose point polygon
	popen radius slope width
	current_database current_schema current_schemas current_setting current_query currval lastval
	inet_client_addr inet_client_port inet_server_addr inet_server_port pg_backend_pid pg_blocking_pids pg_client_encoding
	pg_conf_load_time pg_postmaster_start_time pg_is_in_recovery pg_current_wal_lsn pg_wal_lsn_diff pg_last_wal_receive_lsn
	pg_last_wal_replay_lsn pg_last_xact_replay_timestamp
	col_description obj_description shobj_description format_type pg_typeof pg_collation_for pg_encoding_to_char
	pg_input_is_valid to_regclass to_regnamespace to_regproc to_regprocedure to_regrole to_regtype
	pg_get_constraintdef pg_get_expr pg_get_function_arguments pg_get_function_identity_arguments pg_get_function_result
	pg_get_functiondef pg_get_indexdef pg_get_keywords pg_get_partkeydef pg_get_ruledef pg_get_serial_sequence
	pg_get_statisticsobjdef pg_get_triggerdef pg_get_userbyid pg_get_viewdef
	pg_partition_ancestors pg_partition_root pg_partition_tree
	pg_column_size pg_database_size pg_indexes_size pg_relation_size pg_size_bytes pg_size_pretty pg_table_size
	pg_tablespace_size pg_total_relation_size
	has_any_column_privilege has_column_privilege has_database_privilege has_function_privilege has_schema_privilege
	has_sequence_privilege has_table_privilege pg_has_role aclexplode acldefault has_language_privilege has_parameter_privilege
	has_tablespace_privilege has_type_privilege row_security_active regclass cidr macaddr cash_words mxid_age oidvectortypes
	get_current_ts_config ts_debug ts_parse ts_token_type pg_char_to_encoding pg_column_compression pg_current_snapshot txid_current_snapshot
	pg_describe_object pg_get_partition_constraintdef pg_index_column_has_property pg_index_has_property pg_is_other_temp_schema
	pg_my_temp_schema pg_options_to_table pg_relation_filenode pg_relation_is_updatable pg_timezone_abbrevs pg_timezone_names
	getdatabaseencoding getpgusername makeaclitem to_regcollation to_regoper to_regoperator
	has_foreign_data_wrapper_privilege has_server_privilege pg_available_extension_versions pg_available_extensions
	pg_column_is_updatable pg_current_wal_flush_lsn pg_current_wal_insert_lsn pg_current_xact_id_if_assigned
	pg_encoding_max_length pg_extension_update_paths pg_filenode_relation pg_get_catalog_foreign_keys
	pg_get_function_arg_default pg_get_function_sqlbody pg_get_object_address pg_get_publication_tables
	pg_get_replica_identity_index pg_get_statisticsobjdef_columns pg_get_statisticsobjdef_expressions
	pg_get_wal_replay_pause_state pg_identify_object pg_identify_object_as_address pg_indexam_has_property
	pg_is_wal_replay_paused pg_last_committed_xact pg_listening_channels pg_lock_status pg_relation_filepath
	pg_relation_is_publishable pg_safe_snapshot_blocking_pids pg_sequence_last_value pg_sequence_parameters
	pg_settings_get_flags pg_snapshot_xip pg_snapshot_xmax pg_snapshot_xmin pg_tablespace_databases pg_tablespace_location
	pg_trigger_depth pg_visible_in_snapshot pg_walfile_name pg_walfile_name_offset pg_xact_commit_timestamp pg_xact_status
	txid_current_if_assigned txid_snapshot_xip txid_snapshot_xmax txid_snapshot_xmin txid_visible_in_snapshot`)

// postgresExtensions come with common extensions, which are installed in the schema public or extensions.
var postgresExtensions = wordlist.Set(spatialFunctions + `
	similarity word_similarity strict_word_similarity show_trgm levenshtein soundex difference metaphone dmetaphone
	unaccent digest hmac crypt gen_salt gen_random_bytes gen_random_uuid uuid_generate_v1 uuid_generate_v4 uuid_generate_v5
	earth_distance ll_to_earth earth_box time_bucket time_bucket_gapfill first last locf postgis_version
	cosine_distance inner_product l1_distance l2_distance vector_dims vector_norm hstore akeys avals skeys svals`)

// isPostgresReport finds two families of catalogue functions that only read.
func isPostgresReport(name string) bool {
	return strings.HasPrefix(name, "pg_stat_get_") || strings.HasPrefix(name, "pg_") && strings.HasSuffix(name, "_is_visible")
}

// postgresHostFunctions have effects, or read past the tables that a query names, and can be
// called with one argument, and so be written as a field.
var postgresHostFunctions = wordlist.Set(`
	nextval setseed ts_stat crosstab crosstab2 crosstab3 crosstab4 http http_get http_head http_delete
	lo_close lo_creat lo_create lo_get lo_import lo_tell lo_tell64 lo_unlink
	brin_summarize_new_values gin_clean_pending_list`)

func isPostgresHostFunction(name string) bool {
	if strings.HasPrefix(name, "pg_") {
		// Few columns begin so, and the server's functions are too many to list.
		return name != "pg_version" && !postgresFunctions(name) && !isPostgresReport(name)
	}
	return strings.HasPrefix(name, "dblink") || postgresHostFunctions(name)
}
