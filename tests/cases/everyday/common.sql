SELECT * FROM users
SELECT u.*, o.total FROM users u LEFT OUTER JOIN orders o ON o.user_id = u.id ORDER BY 1, o.id
SELECT * FROM users u RIGHT JOIN orders o ON o.user_id = u.id ORDER BY o.id
SELECT * FROM users NATURAL JOIN orders
SELECT * FROM revenue ORDER BY 1
SELECT user, version FROM users WHERE user = 'ada' OR version > 1
SELECT `order`, orders.`status` FROM `orders`
SELECT status, count(*), count(DISTINCT user_id), sum(total), avg(total), min(placed), max(weight) FROM orders GROUP BY status HAVING count(*) > 0 ORDER BY 1
SELECT sum(quantity) / count(*), sum(quantity) * 1.0 / count(*), 100.0 * sum(status = 'paid') / count(*), round(avg(total), 2), round(sum(weight)) FROM orders
SELECT quantity * total, quantity * weight, quantity % 2, -quantity, quantity / 2, total / 3, abs(-total), quantity + 0.5 FROM orders
SELECT sum(CASE WHEN status = 'paid' THEN total ELSE 0 END) AS paid, sum(CASE status WHEN 'open' THEN 1 END) AS open FROM orders
SELECT CASE WHEN total > 10 THEN 'big' WHEN total IS NULL THEN NULL ELSE 'small' END size FROM orders
SELECT coalesce(total, 0), coalesce(status, 'none'), ifnull(quantity, 0.5), nullif(quantity, 1), coalesce(quantity, 'n/a') FROM orders
SELECT id, row_number() OVER (PARTITION BY user_id ORDER BY placed DESC), sum(total) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW), lag(total) OVER w, lead(placed, 1) OVER w, ntile(2) OVER w, percent_rank() OVER w FROM orders WINDOW w AS (ORDER BY id) ORDER BY id
SELECT total - lag(total) OVER (ORDER BY id), avg(quantity) OVER (ORDER BY id ROWS 1 PRECEDING), first_value(status) OVER (ORDER BY id) FROM orders ORDER BY id
WITH paid AS (SELECT * FROM orders WHERE status = 'paid'), sums (who, total) AS (SELECT user_id, sum(total) FROM paid GROUP BY 1) SELECT name, total FROM sums JOIN users ON id = who ORDER BY 1
WITH RECURSIVE chain AS (SELECT id, name, 0 AS depth FROM users WHERE boss IS NULL UNION ALL SELECT u.id, u.name, depth + 1 FROM users u JOIN chain c ON u.boss = c.id) SELECT * FROM chain ORDER BY id
SELECT name FROM users UNION SELECT status FROM orders ORDER BY 1
SELECT id FROM users UNION ALL SELECT total FROM orders
SELECT 'users' AS t, count(*) FROM users UNION ALL SELECT 'orders', count(*) FROM orders
SELECT id FROM orders EXCEPT SELECT id FROM users
SELECT id FROM orders INTERSECT SELECT id FROM users ORDER BY 1 LIMIT 2
SELECT name, (SELECT max(total) FROM orders WHERE user_id = u.id), EXISTS (SELECT 1 FROM orders WHERE user_id = u.id) FROM users u ORDER BY id
SELECT * FROM (SELECT status, avg(quantity) a, max(placed) p FROM orders GROUP BY 1) AS s WHERE a > 0 ORDER BY 1
SELECT id FROM orders WHERE (user_id, status) IN (SELECT 1, 'paid') OR total NOT BETWEEN 1 AND 50 ORDER BY 1
SELECT name FROM users WHERE name LIKE '%!_%' ESCAPE '!' OR email NOT LIKE '%.com' OR name = 'O''Neil' ORDER BY id
SELECT upper(name), lower(email), length(name), substr(name, 2, 2), replace(name, 'a', 'o'), trim(name), instr(email, '@'), hex(name) FROM users
SELECT id FROM orders ORDER BY id LIMIT 1, 2
SELECT id FROM orders ORDER BY id LIMIT 2 OFFSET 1;
SELECT DISTINCT status FROM orders ORDER BY status IS NULL, status DESC
SELECT total > 10, status IS NULL, NOT quantity, TRUE, NULL, 1e3, 1.50, .5, x'00ff', 9223372036854775807 FROM orders
SELECT active, active + 1, active = TRUE, joined FROM users
SELECT max(active), min(joined), sum(active), avg(active) FROM users
SELECT date(placed), time(placed), count(*) FROM orders WHERE placed >= '2024-01-01' GROUP BY 1, 2 ORDER BY 1
SELECT json_extract(profile, '$.age'), json_extract(profile, '$.score'), json_extract(profile, '$.tags'), json_valid(profile), json_object('id', id), json_array(1, name) FROM users
SELECT group_concat(name), group_concat(DISTINCT version) FROM users
SELECT sqrt(2), power(2, 10), floor(total), ceil(weight), ln(10), mod(7, 3), sign(-2), pi(), exp(1) FROM orders
SELECT count(*) AS "Order Count", 1 AS 'one', 2 `two`, 3 count, 4 AS date, 5 AS user, 6 version FROM orders
SELECT 1 AS user
SELECT 'version()' AS version, 'a;b', '$1 ?', '100%'
SELECT * FROM users WHERE 1 = 0
SELECT current_date IS NOT NULL, CURRENT_TIMESTAMP IS NOT NULL
SELECT quantity & 1, quantity | 8, quantity << 2 FROM orders
SELECT count(*) FROM users, orders WHERE users.id = orders.user_id
SELECT count(*) FROM (users u JOIN orders o ON o.user_id = u.id) CROSS JOIN (SELECT 1) one
