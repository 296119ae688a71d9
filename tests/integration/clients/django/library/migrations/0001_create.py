from django.db import migrations, models


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel("Author", [
            ("id", models.AutoField(primary_key=True)),
            ("name", models.CharField(max_length=40, unique=True)),
        ], {"db_table": "author"}),
        migrations.CreateModel("Book", [
            ("id", models.AutoField(primary_key=True)),
            ("author", models.ForeignKey("Author", models.CASCADE)),
            ("editor", models.ForeignKey("Author", models.CASCADE, related_name="+")),
            ("title", models.CharField(max_length=20)),
            ("cost", models.DecimalField(max_digits=10, decimal_places=2)),
        ], {"db_table": "book"}),
        migrations.CreateModel("Draft", [("id", models.AutoField(primary_key=True))]),
    ]
