SELECT date_format(placed, '%Y-%m'), year(placed), month(placed), quarter(placed), week(placed), dayname(placed), last_day(placed), extract(YEAR_MONTH FROM placed), unix_timestamp(placed) > 0, weekday(placed), yearweek(placed) FROM orders
SELECT date_add(placed, INTERVAL 1 MONTH), date_sub(date(placed), INTERVAL quantity DAY), placed - INTERVAL '1:30' HOUR_MINUTE, datediff(placed, '2024-01-01'), timestampdiff(DAY, '2024-01-01', placed), timestampadd(HOUR, 1, placed), adddate(placed, 1), timediff(placed, '2024-01-01 00:00:00') FROM orders
SELECT str_to_date('31/01/2024', '%d/%m/%Y'), from_unixtime(86400) > 0, makedate(2024, 60), sec_to_time(3661), time_to_sec('01:00:00'), convert_tz('2024-01-01 00:00:00', '+00:00', '+02:00'), DATE '2024-01-01', TIMESTAMP '2024-01-01 01:02:03.5', get_format(DATE, 'ISO'), to_days('2024-01-01')
SELECT curdate() > 0, now() > 0, sysdate() > 0, utc_timestamp() > 0, current_timestamp(3) > 0, curtime() >= 0, localtime > 0, rand(1) > 0, length(uuid())
SELECT concat(name, ' ', id), concat_ws('-', name, email), left(name, 1), right(name, 1), lpad(id, 3, '0'), substring_index(email, '@', -1), substring(name FROM 2 FOR 2), mid(name, 1, 1), trim(LEADING 'A' FROM name), position('a' IN name), char_length(name), reverse(name), repeat('a', 2), insert(name, 1, 1, 'x'), locate('a', name) FROM users
SELECT format(total, 1), truncate(total, 1), quantity DIV 2, quantity MOD 2, greatest(total, 10), least(quantity, 2), if(total > 10, 'big', 'small'), isnull(total), field(status, 'open', 'paid'), find_in_set(status, 'a,paid'), elt(1, 'a'), interval(quantity, 1, 5) FROM orders
SELECT md5(name), sha1(name), sha2(name, 256), to_base64(name), unhex('00ff'), crc32(name), ascii(name), char(65 USING utf8mb4), bin(5), conv('f', 16, 10), soundex(name), inet_aton('1.2.3.4'), strcmp('a', 'b'), quote(name) FROM users
SELECT group_concat(DISTINCT status ORDER BY status DESC SEPARATOR '; '), std(total), stddev_samp(weight), variance(quantity), bit_or(quantity), json_arrayagg(id), json_objectagg(id, status) FROM orders
SELECT status, user_id, sum(total) FROM orders GROUP BY status, user_id WITH ROLLUP
SELECT json_value(profile, '$.age'), json_unquote(json_extract(profile, '$.tags[0]')), json_length(profile, '$.tags'), json_contains(profile, '36', '$.age'), json_keys(profile), json_set(profile, '$.a', 1) FROM users
SELECT u.id, t.* FROM users u, JSON_TABLE(u.profile, '$.tags[*]' COLUMNS (n FOR ORDINALITY, tag varchar(10) PATH '$')) t
SELECT name FROM users WHERE name REGEXP '^[A-Z]' AND name NOT RLIKE 'x$' AND BINARY name <> 'ada' AND boss <=> NULL OR name SOUNDS LIKE 'x' XOR FALSE
SELECT regexp_replace(email, '@.*', ''), regexp_substr(email, '\\w+'), name COLLATE utf8mb4_bin, CONVERT(name USING latin1) = 'Ada', _utf8mb4'é', N'é', 'a' 'b', 'tab\t', "it's" FROM users WHERE id = 1
SELECT CAST(total AS SIGNED), CAST(quantity AS UNSIGNED INTEGER), CAST(placed AS DATE), CAST(placed AS CHAR(7)), CONVERT(total, CHAR), CONVERT(weight, DECIMAL(6,3)), CAST('2024-01-01' AS DATETIME(3)), CAST(status AS BINARY) FROM orders WHERE id = 0 OR id = 4
SELECT id FROM orders WHERE total > ALL (SELECT 6) AND id = ANY (SELECT id FROM users) && !(id = 9) ORDER BY id
SELECT STRAIGHT_JOIN SQL_NO_CACHE u.id FROM users u FORCE INDEX (PRIMARY) STRAIGHT_JOIN orders o USE INDEX () ON o.user_id = u.id ORDER BY o.id
SELECT * FROM ((SELECT id FROM orders ORDER BY id DESC LIMIT 1) UNION ALL (SELECT id FROM users ORDER BY id LIMIT 1)) t
SELECT 1 FROM DUAL # a comment
SELECT st_astext(point(1, 2)), st_distance(point(0, 0), point(3, 4))
SELECT database()
SELECT @@version
SELECT @@sql_mode, @@time_zone, @@session.time_zone
SELECT SQL_CALC_FOUND_ROWS id FROM orders LIMIT 1
SELECT last_insert_id()
SELECT /*+ MAX_EXECUTION_TIME(1000) */ id FROM orders
