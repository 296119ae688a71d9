# Uses the data source $ARGV[0] through DBD::ODBC, and prints what it sees.
use strict;
use warnings;
use DBI;

my $db = DBI->connect("dbi:ODBC:$ARGV[0]", '', '', {RaiseError => 1, PrintError => 0});
sub show { print join('|', map { $_ // 'NULL' } @$_), "\n" for @{$_[0]} }

$db->ping or die 'no answer to a ping';
show $db->selectall_arrayref('SELECT * FROM item WHERE id > ? ORDER BY id', undef, 1);
$db->begin_work;
$db->prepare('INSERT INTO note VALUES (?, ?)')->execute_array({}, [1, 2], ['😀', undef]);
$db->commit;
$db->begin_work;
print $db->do('DELETE FROM note'), "\n";
$db->rollback;
show $db->selectall_arrayref('SELECT * FROM note ORDER BY id');
$db->column_info(undef, undef, 'item', '%')->fetchall_arrayref->@* == 3 or die 'wrong columns';
eval { $db->do('SELECT * FROM secret') };
print $db->state, "\n";
$db->disconnect;
