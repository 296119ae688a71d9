SELECT median(total) OVER (), percentile_cont(0.5) WITHIN GROUP (ORDER BY total) OVER (PARTITION BY status), cume_dist() OVER (ORDER BY id) FROM orders ORDER BY id
SELECT id FROM orders ORDER BY id OFFSET 1 ROWS FETCH FIRST 2 ROWS ONLY
SELECT id FROM orders ORDER BY status FETCH FIRST 3 ROWS WITH TIES
SELECT * FROM seq_1_to_3
SELECT 0x41, b'101' + 0, 18446744073709551615, 1/3, 1/3e0, 0.1 + 0.2, ~0, round(1.005, 2), round(weight, 2), avg(weight) FROM orders
EXPLAIN SELECT * FROM users
SELECT column_name FROM information_schema.columns WHERE table_schema = database() AND table_name = 'orders' AND column_name LIKE '%ID%' AND column_name NOT LIKE 'USER%'
SELECT c.column_name FROM information_schema.columns c WHERE table_schema = database() AND table_name = 'users' AND c.data_type IN ('VARCHAR', 'Text') AND is_nullable = 'yes' AND column_name <> 'EMAIL' ORDER BY ordinal_position
