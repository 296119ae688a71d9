from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("library", "0001_create")]
    operations = [
        migrations.AddField("Book", "pages", models.IntegerField(default=0)),
        migrations.AlterField("Book", "title", models.CharField(max_length=200)),
        migrations.RenameField("Book", "cost", "price"),
        migrations.RemoveField("Book", "editor"),
        migrations.AddIndex("Book", models.Index(fields=["title"], name="book_title")),
        migrations.DeleteModel("Draft"),
    ]
