<?php
// Adds a book with PDO, and prints what it reads as JSON.
$url = parse_url(getenv("DATABASE_URL"));
$db = new PDO("pgsql:host={$url['host']};port={$url['port']};dbname=" . substr($url["path"], 1),
              $url["user"], $url["pass"] ?? null);

// PDO sends DEALLOCATE as it frees each statement, and a refusal would abort the transaction.
$db->beginTransaction();
$db->prepare("INSERT INTO book (author_id, title, price) VALUES (?, ?, ?)")
   ->execute([2, "Weirs", "3.50"]);
$added = (int) $db->lastInsertId();
$db->commit();

$books = $db->prepare("SELECT name, title, price, pages FROM book
    JOIN author ON author.id = author_id WHERE book.id < :id ORDER BY title");
$books->execute(["id" => $added]);
$title = $books->getColumnMeta(1);
try {
    $refused = $db->query("SELECT * FROM secret")->fetchAll();
} catch (PDOException $error) {
    $refused = $error->getCode();
}
echo json_encode(["added" => $added, "books" => $books->fetchAll(PDO::FETCH_NUM),
                  "type" => $title["native_type"], "refused" => $refused]);
